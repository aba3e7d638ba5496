"""The sound of a home, composed in episodes from left-out clips."""

from collections.abc import Iterator, Sequence
from itertools import cycle, islice
from typing import NamedTuple

import numpy as np

from fallwatch.detect.events import FALL
from fallwatch_export.corpus.scenes import Scene, SceneRecipe, mix_scenes
from fallwatch_export.corpus.sounds import Recording

EPISODE_SECONDS = 300
FALLS = {"events": FALL, "pause_seconds": (8, 14), "snr_db": (10, 40)}


class Activity(NamedTuple):
    """The label files' words for what happens now and then, and for what goes on behind it."""

    name: str
    episodes_an_hour: int
    pause_seconds: tuple[float, float]
    snr_db: tuple[float, float]
    events: str
    beds: str = ""
    bed_share: float = 0


ACTIVITIES = (
    Activity(
        "television",
        4,
        (5, 40),
        (0, 15),
        """female_scream male_scream female_cry crying_baby glass_breaking laughing clapping
        door_clapping door_wood_knock footsteps fireworks thunderstorm siren car_horn helicopter""",
        "speech music",
        bed_share=1,
    ),
    Activity(
        "kitchen",
        2,
        (2, 15),
        (10, 40),
        "dishes water pouring_water can_opening drinking_sipping drawer impact paper cough",
        "water washing_machine",
        bed_share=0.5,
    ),
    Activity(
        "about the house",
        2,
        (2, 20),
        (10, 40),
        """daily footsteps footstep door_clapping door_opening door_wood_creaks door_wood_knock
        doorslam knock keys keysdrop phone toilet_flush brushing_teeth sneeze speech""",
        "vacuum_cleaner clock_tick",
        bed_share=0.3,
    ),
    Activity("pets", 1, (5, 30), (10, 40), "cat dog"),
    Activity(
        "rest",
        3,
        (10, 60),
        (5, 30),
        "snoring breathing cough coughing yawn clearthroat pageturn clock_alarm water_drops",
        "clock_tick rain",
        bed_share=0.5,
    ),
)


def episodes(
    takes: Sequence[Recording], hours: float, seed: Sequence[int], falling: bool = False
) -> Iterator[tuple[str, Scene]]:
    """Each has an activity and a room. With `falling`, falls take the place of its events."""
    hour = [activity for activity in ACTIVITIES for _ in range(activity.episodes_an_hour)]
    order = cycle(np.random.default_rng(0).permutation(len(hour)))
    for number, index in enumerate(islice(order, round(hours * len(hour)))):
        activity = hour[index]._replace(**FALLS) if falling else hour[index]
        recipe = SceneRecipe(
            hours=EPISODE_SECONDS / 3600,
            seconds=EPISODE_SECONDS,
            pause_seconds=activity.pause_seconds,
            snr_db=activity.snr_db,
            beds=tuple(activity.beds.split()),
            bed_share=activity.bed_share,
            bed_db=(10, 25),
            weights={take.kind: take.kind in activity.events.split() for take in takes},
            room_share=1,
            colour_db=4,
        )
        (scene,) = mix_scenes(takes, recipe, [*seed, number])
        yield activity.name, scene

"""A real Home Assistant core, run by a Python that has it: python home_assistant.py FOLDER PORT

Each line on stdin is [domain, service, data] to call. FOLDER/states.json holds the states.
"""

import asyncio
import json
import logging
import sys
from pathlib import Path

from homeassistant import bootstrap, config_entries, core, loader
from homeassistant.setup import async_setup_component


async def main(folder, port):
    logging.basicConfig(level=logging.WARNING)
    hass = core.HomeAssistant(str(folder))
    hass.config.skip_pip = True
    loader.async_setup(hass)
    (folder / "configuration.yaml").touch()
    hass.config_entries = config_entries.ConfigEntries(hass, {})
    await loader.async_get_custom_components(hass)
    await bootstrap.async_load_base_functionality(hass)
    # Marked as loaded so that no web server starts.
    hass.config.components.update({"http", "file_upload"})
    await async_setup_component(hass, "homeassistant", {})
    entry = config_entries.ConfigEntry(
        domain="mqtt",
        title="broker",
        data={"broker": "127.0.0.1", "port": port, "protocol": "5"},
        options={},
        source="user",
        version=1,
        minor_version=2,
        unique_id=None,
        discovery_keys={},
        subentries_data=(),
    )
    await hass.config_entries.async_add(entry)

    @core.callback
    def publish(_event):
        states = {each.entity_id: each.state for each in hass.states.async_all()}
        (folder / "states.partial").write_text(json.dumps(states))
        (folder / "states.partial").replace(folder / "states.json")

    hass.bus.async_listen("state_changed", publish)
    await hass.async_start()
    publish(None)
    while line := await asyncio.to_thread(sys.stdin.readline):
        await hass.services.async_call(*json.loads(line), blocking=True)
    await hass.async_stop()


asyncio.run(main(Path(sys.argv[1]), int(sys.argv[2])))

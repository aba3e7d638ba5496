"""Builds the C kernels; everything else is in pyproject.toml."""

from setuptools import setup

setup(
    cffi_modules=["native/build.py:builder"],
    options={"bdist_wheel": {"py_limited_api": "cp313"}},
)

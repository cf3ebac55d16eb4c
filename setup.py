"""Maps the top-level folders into the one package `trevite`, which pyproject.toml cannot do by search."""

from setuptools import find_packages, setup

PARTS = ["serve", "train", "arena", "agents", "envs", "configs", "common"]
FOLDERS = {"trevite": "app"} | {f"trevite.{part}": part for part in PARTS}
EXAMPLES = {"trevite.examples": "examples"}  # the shipped sweep `compare` names two of them
DATA = [
    "py.typed",
    "*.yaml",
    "*.json",
    "*.html",
    "weights/*.safetensors",
    "weights/*/*",
    "static/*",
    "static/*/*",
    "js/*.mjs",
    "js/demo/*",
]

setup(
    package_dir=FOLDERS | EXAMPLES,
    packages=[
        *FOLDERS,
        *EXAMPLES,
        *(f"{package}.{child}" for package, folder in FOLDERS.items() for child in find_packages(folder)),
    ],
    package_data={"": DATA},
)

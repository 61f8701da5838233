"""sbom.py VERSION COMMIT TARGET... prints a CycloneDX list of what a release contains.

The jars bundle no Java library, so the list is what libspillway links. Tools that read Cargo.lock
would add what only builds or tests it, and would miss the two C libraries.
"""

import os
import re
import subprocess
import sys

from cyclonedx.contrib.license.factories import LicenseFactory
from cyclonedx.model import Property
from cyclonedx.model.bom import Bom
from cyclonedx.model.component import Component, ComponentType
from cyclonedx.output.json import JsonV1Dot5
from cyclonedx.schema import SchemaVersion
from cyclonedx.validation.json import JsonStrictValidator
from packageurl import PackageURL

# These crates end their version with that of the C library inside, as in 1.11.1+lz4-1.10.0.
C_LIBRARIES = {
    "lz4-sys": ("lz4", "lz4", "BSD-2-Clause"),
    "zstd-sys": ("facebook", "zstd", "BSD-3-Clause"),
}
TREE_LINE = re.compile(r"(\d+)(\S+) v([^ |]+)[^|]*\|(.*?)(?: \(\*\))?")


def output_of(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def library(purl, licence):
    return Component(
        type=ComponentType.LIBRARY,
        name=purl.name,
        version=purl.version,
        purl=purl,
        bom_ref=str(purl),
        # Older crates write "MIT/Apache-2.0".
        licenses=[LicenseFactory().make_from_string(licence.replace("/", " OR "))],
    )


def crates(targets):
    """Yields each crate that is linked, with its depth in the tree. The first is Spillway's own."""
    tree = output_of(
        *os.environ.get("CARGO", "cargo").split(),
        *"tree --locked --edges normal,no-proc-macro --prefix depth --format {p}|{l}".split(),
        *(f"--target={target}" for target in targets),
    )
    for line in filter(None, tree.splitlines()):
        depth, name, version, licence = TREE_LINE.fullmatch(line).groups()
        yield int(depth), PackageURL("cargo", name=name, version=version), licence


def make_bom(version, commit, targets):
    bom = Bom()
    root = library(PackageURL("generic", name="spillway", version=version), "Apache-2.0")
    root.properties.add(Property(name="spillway:commit", value=commit))
    bom.metadata.component = root
    known = {}

    def add(user, purl, licence):
        component = known.setdefault(purl, library(purl, licence))
        bom.components.add(component)
        bom.register_dependency(user, [component])
        return component

    users = [root]
    for depth, purl, licence in crates(targets):
        if depth > 0:
            users[depth:] = [add(users[depth - 1], purl, licence)]
        if purl.name in C_LIBRARIES:
            owner, name, licence = C_LIBRARIES[purl.name]
            inside = re.search(r"\+\D+\d?[-.](\d+\.\d+\.\d+)$", purl.version).group(1)
            add(users[depth], PackageURL("github", owner, name, f"v{inside}"), licence)

    rust = output_of("rustc", "--version").split()[1]
    add(root, PackageURL("generic", name="rust-std", version=rust), "MIT OR Apache-2.0")
    return bom


def main(version, commit, *targets):
    text = JsonV1Dot5(make_bom(version, commit, targets)).output_as_string(indent=2)
    if problem := JsonStrictValidator(SchemaVersion.V1_5).validate_str(text):
        sys.exit(f"The list does not follow the CycloneDX schema: {problem}")
    print(text)


if __name__ == "__main__":
    main(*sys.argv[1:])

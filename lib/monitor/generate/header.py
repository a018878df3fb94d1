"""Finds the prototypes in a preprocessed mpi.h."""

import re

PROTOTYPE = re.compile(r"\bint\s+(MPIX?_\w+)\s*\(([^()]*)\)")
PARAMETER = re.compile(r"(.*?)\w+\s*(\[\s*\])?", re.DOTALL)


def read_prototypes(text: str) -> dict[str, list[str]]:
    """Maps each function to the types of its parameters, with arrays written as pointers."""
    prototypes = {}
    for name, parameters in PROTOTYPE.findall(text):
        types = []
        for parameter in parameters.split(","):
            if parameter.strip() != "void" and (match := PARAMETER.fullmatch(parameter.strip())):
                types.append(" ".join(match[1].split()) + (" *" if match[2] else ""))
        prototypes[name] = types
    return prototypes

"""Writes the lists of names that need no mpi.h. Usage: names.py calls|entries"""

import sys

from table import Call, read_calls


def fortran_names(call: Call) -> list[str]:
    """The specific procedures of mpif.h, mpi and mpi_f08, as the compilers on Linux name them."""
    stem = call.name.lower()
    if stem.endswith("_c"):
        endings = ["_c_f08_", "_c_f08ts_", "_f08_large_", "_f08ts_large_"]
        return [stem.removesuffix("_c") + ending for ending in endings]
    endings = ["_", "_f08_", "_f08ts_", *(["_cptr_"] if "win_allocate" in stem else [])]
    return [stem + ending for ending in endings]


def call_list() -> None:
    for call in read_calls():
        print(f"PM_CALL({call.name}, PM_KIND_{call.kind.upper()})")


def entry_list() -> None:
    """MPI_X has the index 2 * id and PMPI_X the next. The Fortran names follow them all."""
    calls = read_calls()
    c_names = [prefix + call.name for call in calls for prefix in ("", "P")]
    entries = [("C_ENTRY", name) for name in c_names]
    for call in calls:
        macro = "FORTRAN_POLL" if call.kind == "poll" else "FORTRAN_ENTRY"
        entries += [(macro, name) for name in fortran_names(call) if call.timed]
    print("#ifndef PM_FORTRAN_POLL\n#define PM_FORTRAN_POLL PM_FORTRAN_ENTRY\n#endif")
    for index, (macro, name) in enumerate(entries):
        print(f"PM_{macro}({name}, {index})")


if __name__ == "__main__":
    {"calls": call_list, "entries": entry_list}[sys.argv[1]]()

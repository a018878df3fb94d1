/* popmeter's stand-in for DLB's header of this name: the codes that region calls return. */
#ifndef POPMETER_DLB_ERRORS_H
#define POPMETER_DLB_ERRORS_H

enum DLBErrorCodes {
    DLB_NOUPDT = 2, /* the region was started, or stopped, already */
    DLB_NOTED = 1,
    DLB_SUCCESS = 0,
    DLB_ERR_UNKNOWN = -1,
    DLB_ERR_NOINIT = -2,
    DLB_ERR_INIT = -3,
    DLB_ERR_DISBLD = -4,
    DLB_ERR_NOSHMEM = -5,
    DLB_ERR_NOPROC = -6,
    DLB_ERR_PDIRTY = -7,
    DLB_ERR_PERM = -8,
    DLB_ERR_TIMEOUT = -9,
    DLB_ERR_NOCBK = -10,
    DLB_ERR_NOENT = -11, /* there is no such region */
    DLB_ERR_NOCOMP = -12,
    DLB_ERR_REQST = -13,
    DLB_ERR_NOMEM = -14,
    DLB_ERR_NOPOL = -15,
    DLB_ERR_NOTALP = -16, /* nothing is being measured */
    DLB_ERR_NOLEWI = -17,
    DLB_ERR_NOMNGO = -18
};

#endif

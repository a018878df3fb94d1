/* popmeter's stand-in for DLB's header of this name: the codes that region calls return. */
#ifndef POPMETER_DLB_ERRORS_H
#define POPMETER_DLB_ERRORS_H

enum DLBErrorCodes {
    DLB_NOUPDT = 2, /* the region was started, or stopped, already */
    DLB_NOTED = 1,
    DLB_SUCCESS = 0,
    DLB_ERR_UNKNOWN = -1,
    DLB_ERR_NOINIT = -2,
    DLB_ERR_NOSHMEM = -5,
    DLB_ERR_PERM = -8,
    DLB_ERR_NOENT = -11, /* there is no such region */
    DLB_ERR_NOCOMP = -12,
    DLB_ERR_NOMEM = -14,
    DLB_ERR_NOTALP = -16 /* nothing is being measured */
};

#endif

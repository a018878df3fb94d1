! popmeter's stand-in for DLB's file of this name: the codes that region calls return.

      integer, parameter :: DLB_NOUPDT = 2
      integer, parameter :: DLB_NOTED = 1
      integer, parameter :: DLB_SUCCESS = 0
      integer, parameter :: DLB_ERR_UNKNOWN = -1
      integer, parameter :: DLB_ERR_NOINIT = -2
      integer, parameter :: DLB_ERR_NOSHMEM = -5
      integer, parameter :: DLB_ERR_PERM = -8
      integer, parameter :: DLB_ERR_NOENT = -11
      integer, parameter :: DLB_ERR_NOCOMP = -12
      integer, parameter :: DLB_ERR_NOMEM = -14
      integer, parameter :: DLB_ERR_NOTALP = -16

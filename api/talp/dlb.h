/* popmeter's stand-in for DLB's header of this name, which TALP's users include for its codes. */
#ifndef POPMETER_DLB_H
#define POPMETER_DLB_H

#include "dlb_talp.h"

#endif

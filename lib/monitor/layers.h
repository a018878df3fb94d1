/* Loads the layers that the run asks for, and passes its events on to them. See layer.h. */
#ifndef PM_LAYERS_H
#define PM_LAYERS_H

#include "lib/monitor/layer.h"

#pragma GCC visibility push(hidden)

enum { PM_LAYERS = 2 };

void pm_layers_start(void);
void pm_layers_stop(void);
void pm_layers_forked(void);

bool pm_layer_is_on(int layer);
void pm_layer_finish(int layer, pm_reduce *reduce);

#pragma GCC visibility pop

#endif

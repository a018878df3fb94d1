# shellcheck shell=sh
# Apptainer reads this inside a container, after the image's own settings. See container.c.

# The preload stays out of an image in which it does not load without a word, as with musl.
if popmeter_said=$(LD_PRELOAD=$POPMETER_CONTAINER /bin/sh -c : 2>&1) && [ -z "$popmeter_said" ]; then
    popmeter_others=${LD_PRELOAD:-${POPMETER_OTHER_PRELOADS:-}}
    export LD_PRELOAD="${popmeter_others:+$popmeter_others:}$POPMETER_CONTAINER"
    export POPMETER_PAGE_DIR=/.popmeter-pages
fi
unset popmeter_said popmeter_others POPMETER_OTHER_PRELOADS

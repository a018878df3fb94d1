# shellcheck shell=sh
# Apptainer reads this inside a container, after the image's own settings. See container.c.

# The preload stays out of an image in which it does not load without a word, as with musl.
if popmeter_said=$(LD_PRELOAD=$POPMETER_CONTAINER /bin/sh -c : 2>&1) && [ -z "$popmeter_said" ]; then
    popmeter_others=${LD_PRELOAD:-${POPMETER_OTHER_PRELOADS:-}}
    export LD_PRELOAD="${popmeter_others:+$popmeter_others:}$POPMETER_CONTAINER"
    export POPMETER_PAGE_DIR=/.popmeter-pages
fi

# Apptainer lists the binds in these variables, for any container that is started from this one. On
# a node, as by way of sbatch, ours would make that fail. While this file is read, the environment is
# hidden in __exported_env__, one variable to a line, and an empty variable then counts as unset.
popmeter_newline='
'
for popmeter_name in APPTAINER_BIND SINGULARITY_BIND; do
    eval "[ -z \"\${$popmeter_name+set}\" ]" || continue # the image or --env has chosen a list
    popmeter_list=$popmeter_newline${__exported_env__:-}
    popmeter_list=${popmeter_list#*"$popmeter_newline$popmeter_name="}
    popmeter_list=,${popmeter_list%%"$popmeter_newline"*},
    case $popmeter_list in
    *,"$POPMETER_CONTAINER",*,/.popmeter-pages,*)
        popmeter_list=${popmeter_list%%,"$POPMETER_CONTAINER",*},${popmeter_list#*,/.popmeter-pages,}
        popmeter_list=${popmeter_list#,}
        export "$popmeter_name=${popmeter_list%,}"
        ;;
    esac
done
unset popmeter_said popmeter_others popmeter_newline popmeter_name popmeter_list POPMETER_OTHER_PRELOADS

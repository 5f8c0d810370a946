# boxenv's hook for fish.
set -g _boxenv_shims @SHIMS@

# Whatever changes PATH, the shims are first again at once.
function _boxenv_first --on-variable PATH --on-event fish_preexec
    test "$PATH[1]" = $_boxenv_shims; and return
    set -l rest
    for dir in $PATH
        test "$dir" = $_boxenv_shims; or set -a rest $dir
    end
    set -gx PATH $_boxenv_shims $rest
end
_boxenv_first

function _boxenv_check --on-event fish_prompt
    functions --erase _boxenv_check
    begin
        alias
        for agent in @AGENTS@
            functions --no-details $agent | string match -rv '^function '
        end
    end 2>/dev/null | @BOXENV@ hook check
end

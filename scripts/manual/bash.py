"""Completion for bash, with the helpers of bash-completion."""

from collections.abc import Iterator

from helptext import Help, Manual, Option

# The command line that `record` runs is left to its own completion.
DRIVER = """
_auxtrace()
{
    local cur prev words cword split
    _init_completion -s || return
    local options operand values i=2
    if ((cword == 1)) || [[ $cword == 2 && ${words[1]} == help ]]; then
        mapfile -t COMPREPLY < <(compgen -W '@COMMANDS@ help --help --version' -- "$cur")
        return
    fi

    _auxtrace_command "${words[1]}"
    while [[ $operand == COMMAND ]] && ((i <= COMP_CWORD)); do
        if [[ ${COMP_WORDS[i]} == [=:] ]] || _auxtrace_option "${words[1]} ${COMP_WORDS[i]}"; then
            [[ ${COMP_WORDS[i + 1]-} == = ]] || ((i++))
        elif [[ ${COMP_WORDS[i]} == -- && $i -lt $COMP_CWORD ]]; then
            _command_offset $((i + 1))
            return
        elif [[ ${COMP_WORDS[i]} != -* ]]; then
            _command_offset $i
            return
        fi
        ((i++))
    done

    values=
    if _auxtrace_option "${words[1]} $prev" || $split; then
        case $values in
        FILE) _filedir ;;
        DIR) _filedir -d ;;
        *) mapfile -t COMPREPLY < <(compgen -W "$values" -- "$cur") ;;
        esac
    elif [[ $cur == -* || ! $operand ]]; then
        mapfile -t COMPREPLY < <(compgen -W "$options" -- "$cur")
        [[ ${COMPREPLY-} != *= ]] || compopt -o nospace
    elif [[ $operand != FUNCTION ]]; then
        _filedir
    fi
}

complete -F _auxtrace auxtrace"""


def spelling(option: Option) -> str:
    return f"--{option.name}=" if option.argument and not option.optional else f"--{option.name}"


def option_case(command: Help, option: Option) -> str:
    names = [f"--{option.name}"] + ([f"-{option.letter}"] if option.letter else [])
    pattern = " | ".join(f"'{command.name} {name}'" for name in names)
    values = "DIR" if option.takes_folder else "FILE" if option.takes_file else ""
    ending = "; false" if option.optional else ""
    return f"    {pattern}) values='{values or ' '.join(option.choices)}'{ending} ;;"


def bash_completion(manual: Manual) -> Iterator[str]:
    yield f"# Completion of {manual.version} for bash. Generated from its --help.\n"
    yield "_auxtrace_command()\n{\n    case $1 in"
    for command in manual.commands:
        options = " ".join(map(spelling, command.options))
        yield f"    {command.name}) operand='{command.operand}' options='{options}' ;;"
    yield "    *) operand='' options='' ;;\n    esac\n}\n"

    yield "# Sets what an option's argument may be. Fails unless the next word is that argument."
    yield "_auxtrace_option()\n{\n    case $1 in"
    for command in manual.commands:
        yield from (option_case(command, option) for option in command.options if option.argument)
    yield "    *) false ;;\n    esac\n}"
    yield DRIVER.replace("@COMMANDS@", " ".join(command.name for command in manual.commands))

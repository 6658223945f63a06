// Each script only asks `reach` what fits, so one that was saved stays right through upgrades. What comes back is
// agents' text: none of them may pass it to `eval`, to `compgen -W` or to anything else that expands it.
export const scripts = {
  bash: `# In ~/.bashrc: source <(reach completion bash)
_reach() {
  local kind word
  COMPREPLY=()
  {
    IFS= read -r kind
    while IFS= read -r word; do COMPREPLY+=("$word"); done
  } < <(reach completion bash -- "\${COMP_LINE:0:COMP_POINT}" "$2" 2>/dev/null)
  case $kind in
    files) compopt -o default ;;
    folders) compopt -o dirnames ;;
    stems) compopt -o nospace ;;
  esac 2>/dev/null
  return 0
}
complete -F _reach reach`,

  zsh: `#compdef reach
# In ~/.zshrc, after compinit: source <(reach completion zsh)
_reach() {
  local line="\${(j: :)words[1,CURRENT-1]} \${compstate[quote]}$PREFIX"
  local -a answer=("\${(@f)$(reach completion zsh -- "$line" 2>/dev/null)}")
  local -a found=("\${(@)answer[2,-1]}")
  case $answer[1] in
    files) _files ;;
    folders) _files -/ ;;
    stems) _describe reach found -S '' ;;
    words) _describe reach found ;;
    *) return 1 ;;
  esac
}
if [[ $funcstack[1] == _reach ]]; then _reach "$@"; else compdef _reach reach; fi`,

  fish: `# reach completion fish > ~/.config/fish/completions/reach.fish
function __reach_complete
    set -l line (commandline --current-process --cut-at-cursor | string collect)
    set -l answer (reach completion fish -- "$line" 2>/dev/null)
    set -l typed (commandline --current-token --cut-at-cursor)
    switch "$answer[1]"
        case files
            __fish_complete_path "$typed"
        case folders
            __fish_complete_directories "$typed"
        case '*'
            string join -- \\n $answer[2..]
    end
end
complete --command reach --erase
complete --command reach --no-files --arguments '(__reach_complete)'`,
};

export type Shell = keyof typeof scripts;

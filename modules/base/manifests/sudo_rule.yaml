kind: define
summary: Lets users run commands as another user. Where rules overlap, the title that sorts last wins.

types:
  Who: Pattern[/^%?[A-Za-z_][A-Za-z0-9_.-]*$/]
  Command: 'Pattern[/^(ALL|(\/|sudoedit )[^\n]*)$/]'

params:
  users:
    type: Variant[Who, Array[Who, 1]]
    doc: The users whom the rule is for. `%name` is a group.
  commands:
    type: Array[Command, 1]
    doc: The commands, each by its full path and perhaps with arguments; or `ALL`.
  run_as:
    type: Who
    default: root
    doc: Whom the commands run as, or `ALL`.
  password:
    type: Boolean
    default: true
    doc: Whether sudo asks for the user's password.

let:
  escaped:
    for: command in commands
    yield: >-
      {{ command | regex_replace('[,:=#\\\\]', '\\$0') }}

resources:
  - assert: title is matching('^[\\w .:-]+$')
    message: A sudo rule's title is made of letters, digits, spaces and `_.:-`.

  - fragment: base::sudo_rule {{ title }}
    target: "{{ params('base::sudo').file }}"
    content: |

      # {{ title }}
      {{ [users] | flatten | join(', ') }} ALL = ({{ run_as }}) {{ 'NOPASSWD: ' if not password }}{{ escaped | join(', ') }}

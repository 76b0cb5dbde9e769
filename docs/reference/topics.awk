# Doxygen's filter, which keeps its markup out of the headers. It makes each header a topic of its
# folder's family, and each `//` comment after a blank line a description: of the topic if a
# namespace follows, and otherwise of a section. Line numbers stay as they are.

function close_section() {
  if (in_section) printf "/** \\} */ "
  in_section = 0
}

# The first sentence is the title. A section that touches its first declaration is one paragraph.
function open_section(note, title) {
  close_section()
  title = note
  sub(/\.( .*)?$/, "", title)
  note = substr(note, length(title) + 3)
  gsub(/`/, "", title)
  printf "/** \\name %s\\ilinebr %s */ /** \\{ */ ", title, note
  in_section = 1
  ends_at_blank = $0 != ""
}

FNR == 1 {
  depth = split(FILENAME, parts, "/")
  family = parts[depth - 1]
  header = parts[depth]
  if (family == "weft") exit  # It only includes others.
  topic = family "_" substr(header, 1, length(header) - 2)
  printf "/** \\defgroup %s %s/%s\\ilinebr \\ingroup %s */\n", topic, family, header, family
  next
}

/^ *\/\/ / && (after_blank || note != "") {
  sub(/^ *\/\/ /, "")
  note = note == "" ? $0 : note " " $0
  print ""
  next
}

# A template that is only declared or only defined here belongs to another place.
/^template </ {
  getline following
  if (following ~ /^class [A-Za-z]+;$|^[^ ].* [A-Za-z]+::[a-z_]+\(.*{$/) {
    while (following !~ /^}$|^class .*;$/ && (getline following) > 0) print ""
    print "\n"
    next
  }
  $0 = $0 "\n" following
}

{
  is_public = /namespace weft/ && !/detail/
  opens = is_public && /^namespace /
  closes = is_public && /^}/

  if (note != "" && /^namespace /) {
    printf "/** \\addtogroup %s\\ilinebr \\details %s */ ", topic, note
  } else if (note != "") {
    open_section(note)
  } else if (closes || /^ *(private|protected):/ || ($0 == "" && ends_at_blank)) {
    close_section()
  }
  note = ""
  after_blank = $0 == ""

  if (closes) printf "/** \\} */ "
  print $0 (opens ? " /** \\addtogroup " topic "\\ilinebr \\{ */" : "")
}

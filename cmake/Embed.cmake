# A script: writes `files` into templates.c, as runtime/compiler/codegen/templates.h declares them.
set(entries "")
foreach(file IN LISTS files)
    get_filename_component(name ${file} NAME)
    file(READ ${file} digits HEX)
    string(REGEX REPLACE "(..)" "\\\\x\\1" text ${digits})
    string(APPEND entries "    {\"${name}\", \"${text}\"},\n")
endforeach()
string(MD5 digest "${entries}")
file(WRITE templates.c "#include \"compiler/codegen/templates.h\"\n"
    "const template_file template_files[] = {\n${entries}    {0}};\n"
    "const char templates_digest[] = \"${digest}\";\n")

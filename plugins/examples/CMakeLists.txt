# Apart from the shipped blocks, so that they load only by path or through TFVK_PLUGIN_PATH.
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/tfvk/examples)
tfvk_add_plugin(llama SOURCES llama.c)
tfvk_add_plugin(short-conv SOURCES short-conv.c SHADERS conv.comp conv_backward.comp)

# Apart from the shipped blocks, so that they load only by path or through TFVK_PLUGIN_PATH.
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/tfvk/examples)
foreach(name alibi canon differential dyt experts gated-attention latent-attention min-gru
        shared-layers sliding-window u-net value-residual)
    tfvk_add_plugin(${name} SOURCES ${name}.c)
endforeach()
tfvk_add_plugin(short-conv SOURCES short-conv.c SHADERS conv.comp conv_backward.comp)
tfvk_add_plugin(llama-example SOURCES llama.c)
set_target_properties(llama-example PROPERTIES OUTPUT_NAME llama)

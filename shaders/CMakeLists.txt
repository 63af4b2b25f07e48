# The templates are embedded as text. runtime/compiler/codegen/ completes and compiles them.
# They include each other by bare name, so no two may share one.
file(GLOB templates CONFIGURE_DEPENDS */*.comp */*.glsl ../runtime/include/tfvk/kernel.glsl
    ../runtime/torch/prelude.py)
add_custom_command(OUTPUT templates.c
    COMMAND ${CMAKE_COMMAND} "-Dfiles=${templates}" -P ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake
    DEPENDS ${templates} ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake
    COMMENT "Embedding the kernels' templates" VERBATIM)
add_library(tfvk_shaders OBJECT ${CMAKE_CURRENT_BINARY_DIR}/templates.c)
target_include_directories(tfvk_shaders PRIVATE ${PROJECT_SOURCE_DIR}/runtime)

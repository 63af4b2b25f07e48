# Only gpu/ is told where Vulkan's headers are.
file(GLOB gpu_sources CONFIGURE_DEPENDS gpu/*.c)
add_library(tfvk_gpu OBJECT ${gpu_sources})
target_include_directories(tfvk_gpu PRIVATE .)
target_include_directories(tfvk_gpu SYSTEM PRIVATE ${VULKAN_INCLUDE_DIR} ${VOLK_INCLUDE_DIR})
target_compile_definitions(tfvk_gpu PRIVATE _DEFAULT_SOURCE)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(REMOVE_ITEM sources ${gpu_sources})
add_library(tfvk_runtime STATIC ${sources})
set_target_properties(tfvk_runtime PROPERTIES
    OUTPUT_NAME tfvk ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
target_include_directories(tfvk_runtime PUBLIC . include)
target_compile_definitions(tfvk_runtime
    PUBLIC _DEFAULT_SOURCE TFVK_VERSION="${PROJECT_VERSION}"
    PRIVATE TFVK_PLUGIN_FOLDER="${TFVK_PLUGIN_FOLDER}")
target_link_libraries(tfvk_runtime PUBLIC PkgConfig::jansson m PRIVATE tfvk_gpu tfvk_shaders Threads::Threads ${CMAKE_DL_LIBS})

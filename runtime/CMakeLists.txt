file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(tfvk_runtime STATIC ${sources})
set_target_properties(tfvk_runtime PROPERTIES
    OUTPUT_NAME tfvk ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
target_include_directories(tfvk_runtime PUBLIC . include)
target_include_directories(tfvk_runtime SYSTEM PRIVATE ${VULKAN_INCLUDE_DIR} ${VOLK_INCLUDE_DIR})
target_compile_definitions(tfvk_runtime
    PUBLIC _DEFAULT_SOURCE TFVK_VERSION="${PROJECT_VERSION}"
    PRIVATE TFVK_PLUGIN_FOLDER="${TFVK_PLUGIN_FOLDER}")
target_link_libraries(tfvk_runtime PUBLIC PkgConfig::jansson m PRIVATE tfvk_shaders ${CMAKE_DL_LIBS})

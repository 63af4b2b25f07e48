find_program(TFVK_GLSLANG NAMES glslang glslangValidator NAMES_PER_DIR REQUIRED)

# tfvk_add_plugin(NAME SOURCES file.c... [SHADERS kernel.comp...])
#
# Builds NAME.so. For each shader, the sources can include "kernel.comp.h", which defines the array
# kernel_spirv. Shaders may include tfvk/kernel.glsl and the .glsl files beside them.
function(tfvk_add_plugin name)
    cmake_parse_arguments(PARSE_ARGV 1 plugin "" "" "SOURCES;SHADERS")
    add_library(${name} MODULE ${plugin_SOURCES})
    set_target_properties(${name} PROPERTIES PREFIX "" SUFFIX .so C_VISIBILITY_PRESET hidden)
    target_include_directories(${name} PRIVATE ${TFVK_INCLUDE_DIR})
    target_include_directories(${name} SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
    target_link_libraries(${name} PRIVATE m)

    file(GLOB includes CONFIGURE_DEPENDS *.glsl)
    foreach(shader IN LISTS plugin_SHADERS)
        get_filename_component(source ${shader} ABSOLUTE)
        get_filename_component(stem ${shader} NAME_WE)
        string(MAKE_C_IDENTIFIER ${stem}_spirv array)
        set(header ${CMAKE_CURRENT_BINARY_DIR}/${stem}.comp.h)
        add_custom_command(OUTPUT ${header}
            COMMAND ${TFVK_GLSLANG} --quiet --target-env vulkan1.2 -I${TFVK_INCLUDE_DIR}
                    --vn ${array} -o ${header} ${source}
            DEPENDS ${source} ${includes} ${TFVK_INCLUDE_DIR}/tfvk/kernel.glsl
            COMMENT "Compiling ${shader}" VERBATIM)
        target_sources(${name} PRIVATE ${header})
    endforeach()
endfunction()

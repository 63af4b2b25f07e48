# Compiles each kernel twice, to read its inputs from storage buffers and as texels, and embeds
# both in a `shader` (runtime/ops/launch.h) that the generated shaders.h declares.
file(GLOB includes CONFIGURE_DEPENDS include/*.glsl)
set(declarations "#pragma once\n#include \"ops/launch.h\"\n")
set(definitions "#include \"shaders.h\"\n")
set(binaries)

macro(add_shader name source)
    foreach(loads storage texel)
        string(TOUPPER ${loads}_LOADS definition)
        set(binary ${CMAKE_CURRENT_BINARY_DIR}/${name}.${loads}.inc)
        add_custom_command(OUTPUT ${binary}
            COMMAND ${TFVK_GLSLANG} --quiet --target-env vulkan1.2 -Iinclude -D${definition} ${ARGN}
                    -x -o ${binary} ${source}
            WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
            DEPENDS ${source} ${includes}
            COMMENT "Compiling ${name} (${loads})" VERBATIM)
        list(APPEND binaries ${binary})
        string(APPEND definitions
            "static const uint32_t ${name}_${loads}[] = {\n#include \"${name}.${loads}.inc\"\n};\n")
    endforeach()
    string(APPEND declarations "extern const shader shader_${name};\n")
    string(APPEND definitions "const shader shader_${name} = {\"${name}\", ${name}_storage, "
        "${name}_texel, sizeof ${name}_storage, sizeof ${name}_texel};\n")
endmacro()

foreach(name adamw adamw_prepare append attention_stats ceiling_arithmetic copy cross_entropy
        cross_entropy_streamed embedding embedding_backward expand map matmul_pack matmul_packed matmul_shuffle matmul_streamed matmul_tiled
        matmul_vector norm norm_backward rope sum_columns sum_rows)
    add_shader(${name} ${name}.comp)
endforeach()

add_shader(matmul_tiled_half matmul_tiled.comp -DPACKED_TILES)

set(engines shuffle tiled)
if(TFVK_COOPERATIVE_MATRIX)
    add_shader(matmul_cooperative matmul_cooperative.comp)
    add_shader(ceiling_matrices ceiling_matrices.comp)
    list(APPEND engines cooperative)
endif()
foreach(engine IN LISTS engines)
    string(TOUPPER ${engine} engine_name)
    foreach(name attention attention_dq attention_dkv)
        add_shader(${name}_${engine} ${name}.comp -DENGINE_${engine_name})
    endforeach()
endforeach()

file(CONFIGURE OUTPUT shaders.h CONTENT "${declarations}")
file(CONFIGURE OUTPUT shaders.c CONTENT "${definitions}")
add_library(tfvk_shaders OBJECT ${CMAKE_CURRENT_BINARY_DIR}/shaders.c ${binaries})
target_include_directories(tfvk_shaders PUBLIC ${CMAKE_CURRENT_BINARY_DIR}
    PRIVATE ${PROJECT_SOURCE_DIR}/runtime ${PROJECT_SOURCE_DIR}/runtime/include)

pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)

file(GLOB support CONFIGURE_DEPENDS support/*.c reference/*.c)
list(FILTER support EXCLUDE REGEX "/(posix|windows).c$")
add_library(tfvk_test_support STATIC ${support} support/${TFVK_SYSTEM}.c fuzz/targets.c)
target_include_directories(tfvk_test_support PUBLIC .)
# Debian's Oniguruma has a regcomp of its own, which drivers would get if it were loaded before libc.
target_link_libraries(tfvk_test_support PUBLIC $<$<PLATFORM_ID:Linux>:c>)
target_link_libraries(tfvk_test_support PUBLIC tfvk_runtime tfvk_console PkgConfig::cmocka)

# Tests find what they need beside themselves, so a build can be tested on another machine.
file(GLOB_RECURSE files RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS
    parity/*.json parity/*.safetensors fuzz/cases/* frozen/* layer/*.json cards/*)
foreach(file IN LISTS files)
    configure_file(${file} ${file} COPYONLY NO_SOURCE_PERMISSIONS)
endforeach()
configure_file(${PROJECT_SOURCE_DIR}/docs/architecture.md text.md COPYONLY NO_SOURCE_PERMISSIONS)

set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/plugins)
tfvk_add_plugin(faulty SOURCES plugins/faulty.c)
tfvk_add_plugin(future SOURCES plugins/future.c)
tfvk_add_plugin(newer SOURCES plugins/newer.c)
tfvk_add_plugin(nvml SOURCES plugins/nvml.c)
tfvk_add_plugin(broken SOURCES plugins/broken.c SHADERS plugins/shift.comp)

# Their includes are in quotes, so they find the frozen headers beside them.
tfvk_add_plugin(frozen SOURCES frozen/0.1/plugin.c SHADERS frozen/0.1/average.comp)
add_executable(frozen_program frozen/0.1/program.c)
target_link_libraries(frozen_program PRIVATE tfvk::tfvk)
tfvk_add_plugin(frozen_2 SOURCES frozen/0.2/plugin.c)
add_executable(frozen_program_2 frozen/0.2/program.c)
target_link_libraries(frozen_program_2 PRIVATE tfvk::tfvk)
tfvk_add_plugin(frozen_3 SOURCES frozen/0.3/plugin.c)
tfvk_add_plugin(stateful SOURCES frozen/0.3/stateful.c SHADERS frozen/0.3/total.comp)
add_executable(frozen_program_3 frozen/0.3/program.c)
target_link_libraries(frozen_program_3 PRIVATE tfvk::tfvk)

# What users start from is built here too, so that the compiler and the linters see it.
set(templates ${PROJECT_SOURCE_DIR}/templates)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/templates)
tfvk_add_plugin(plain_template SOURCES ${templates}/plain/block.c)
set(NAME unedited)
configure_file(${templates}/plain/block.c unedited.c @ONLY)
tfvk_add_plugin(unedited SOURCES ${CMAKE_CURRENT_BINARY_DIR}/unedited.c)
set(NAME llama)
configure_file(${templates}/plain/block.c namesake.c @ONLY)
tfvk_add_plugin(namesake SOURCES ${CMAKE_CURRENT_BINARY_DIR}/namesake.c)
set_target_properties(namesake PROPERTIES OUTPUT_NAME llama LIBRARY_OUTPUT_DIRECTORY namesake)
tfvk_add_plugin(kernel_template SOURCES ${templates}/kernel/block.c
    SHADERS ${templates}/kernel/squared_relu.comp ${templates}/kernel/squared_relu_backward.comp)
add_executable(count_example ${PROJECT_SOURCE_DIR}/examples/count.c)
target_link_libraries(count_example PRIVATE tfvk::tfvk)

if(NOT WIN32) # There, a DLL cannot lack a symbol, and Wine loads no Vulkan layer.
    tfvk_add_plugin(unresolved SOURCES plugins/unresolved.c)
    set_target_properties(unresolved PROPERTIES LIBRARY_OUTPUT_DIRECTORY plugins)
    add_library(pretend MODULE layer/instance.c layer/device.c)
    set_target_properties(pretend PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY layer)
    target_include_directories(pretend SYSTEM PRIVATE ${VULKAN_INCLUDE_DIR})
endif()

add_library(tfvk_fuzz_main OBJECT fuzz/main.c)
target_link_libraries(tfvk_fuzz_main PRIVATE tfvk_test_support)
if(CMAKE_C_FLAGS MATCHES fuzzer-no-link)
    add_executable(fuzzer $<TARGET_OBJECTS:tfvk_fuzz_main>)
    target_link_libraries(fuzzer PRIVATE tfvk_test_support -fsanitize=fuzzer)
    get_property(plugins GLOBAL PROPERTY TFVK_SHIPPED_PLUGINS)
    add_custom_target(fuzz DEPENDS fuzzer ${plugins})
endif()

# The tests' tensors are tiny, so lavapipe would spend longer optimizing a kernel than running it.
set(compile_quickly GALLIVM_PERF=nopt)

option(TFVK_TEST_TENSORS "Test the kernels for VK_NV_cooperative_matrix2, which takes lavapipe 26" OFF)

file(GLOB programs CONFIGURE_DEPENDS test_*.c)
if(NOT TFVK_MPI)
    list(FILTER programs EXCLUDE REGEX test_mpi)
endif()
if(WIN32)
    list(FILTER programs EXCLUDE REGEX "test_(drivers|card_kernels|card_steps|card_commands|tensors|posix)")
else()
    list(FILTER programs EXCLUDE REGEX test_windows)
endif()
foreach(source IN LISTS programs)
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE tfvk_test_support)
    if(TFVK_TEST_TENSORS OR NOT name STREQUAL test_tensors)
        add_test(NAME ${name} COMMAND ${name})
        set_tests_properties(${name} PROPERTIES ENVIRONMENT ${compile_quickly})
    endif()
endforeach()

get_filename_component(toolchain "${TFVK_GLSLANG}" DIRECTORY)
if(NOT WIN32)
    target_compile_definitions(test_tensors PRIVATE TOOLCHAIN="${toolchain}")
endif()

# The test stands in for these functions of the library.
function(wrap test)
    list(TRANSFORM ARGN PREPEND LINKER:--wrap=)
    target_link_options(${test} PRIVATE ${ARGN})
endfunction()
wrap(test_rounds clock_seconds bench_case_time gpu_pipeline_create sensors_read measure_power)
wrap(test_search clock_seconds samples_compile sample_time first_use_check first_use_probe_layouts
    first_use_try)

# The longest start first.
set_tests_properties(test_parity test_matmul test_attention test_check test_gallery test_families
    test_random_graphs PROPERTIES COST 100)
set_tests_properties(test_matmul test_attention test_elementwise test_embedding test_norm test_loss
    test_adamw test_channels test_experts test_fusion test_recurrence PROPERTIES LABELS operations)
if(NOT WIN32)
    wrap(test_card_commands gpu_describe first_use_open compile_launches)
    set_tests_properties(test_card_kernels test_card_steps test_card_commands
        PROPERTIES LABELS emulated COST 100)
endif()
set_tests_properties(test_api test_api_commands test_api_saving test_errors test_folders test_fuzz_cases test_io
    test_precision test_probes test_report test_search test_sensors test_statistics test_step_cost test_tokenizers test_train test_verdicts
    PROPERTIES LABELS quick)

if(TFVK_TEST_TENSORS)
    set_tests_properties(test_tensors PROPERTIES LABELS quick COST 100)
endif()

# Python cannot load a library that was built with the sanitizers.
set(TFVK_PYTHON /usr/bin/python3 CACHE STRING "A Python with NumPy, tqdm and pytest; empty for none")
if(TFVK_PYTHON AND TFVK_PYTHON_PACKAGE AND NOT CMAKE_C_FLAGS MATCHES sanitize)
    add_test(NAME test_python WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
        COMMAND ${TFVK_PYTHON} -B -m pytest -q -p no:cacheprovider)
    set_tests_properties(test_python PROPERTIES COST 100 ENVIRONMENT
        "${compile_quickly};PYTHONPATH=${PROJECT_BINARY_DIR}/python;TFVK_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache")
endif()

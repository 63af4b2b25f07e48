# Only gpu/ is told where Vulkan's headers are.
file(GLOB gpu_sources CONFIGURE_DEPENDS gpu/*.c)
add_library(tfvk_gpu OBJECT ${gpu_sources})
target_include_directories(tfvk_gpu PRIVATE . include)
target_include_directories(tfvk_gpu SYSTEM PRIVATE ${VULKAN_INCLUDE_DIR} ${VOLK_INCLUDE_DIR})
target_compile_definitions(tfvk_gpu PRIVATE _DEFAULT_SOURCE)

# All of the runtime, for the library and the tests.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(REMOVE_ITEM sources ${gpu_sources} ${CMAKE_CURRENT_SOURCE_DIR}/distributed/mpi_module.c
    ${CMAKE_CURRENT_SOURCE_DIR}/compiler/glslang/module.c)
list(FILTER sources EXCLUDE REGEX "/runtime/base/[a-z]+/[^/]+$")
file(GLOB system_sources CONFIGURE_DEPENDS base/${TFVK_SYSTEM}/*.c)
add_library(tfvk_runtime STATIC ${sources} ${system_sources})
target_include_directories(tfvk_runtime PUBLIC . include)
target_compile_definitions(tfvk_runtime
    PUBLIC _DEFAULT_SOURCE TFVK_VERSION="${PROJECT_VERSION}"
    PRIVATE TFVK_PLUGIN_FOLDER="${TFVK_PLUGIN_FOLDER}" TFVK_GLSLANG_VERSION="${glslang_version}")
target_link_libraries(tfvk_runtime
    PUBLIC PkgConfig::tfvk_libraries ${CSV_LIBRARY} m
    PRIVATE tfvk_gpu tfvk_shaders Threads::Threads ${CMAKE_DL_LIBS})

# Result files name the commit. Sources that are not a checkout of their own have none.
if(EXISTS ${PROJECT_SOURCE_DIR}/.git)
    execute_process(COMMAND git rev-parse HEAD WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
        OUTPUT_VARIABLE commit OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
    file(GLOB moves_of_head ${PROJECT_SOURCE_DIR}/.git/logs/HEAD)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${moves_of_head})
endif()
set_source_files_properties(job/provenance.c PROPERTIES COMPILE_DEFINITIONS TFVK_COMMIT="${commit}")

# For programs, and not for the library.
add_library(tfvk_console STATIC base/console/${TFVK_SYSTEM}.c)
target_include_directories(tfvk_console INTERFACE base/console)
target_compile_definitions(tfvk_console PRIVATE _DEFAULT_SOURCE)
if(WIN32)
    target_sources(tfvk_console INTERFACE base/windows/utf8.rc)
endif()

# libtfvk: what tfvk.h declares, and nothing else.
file(GLOB api_sources CONFIGURE_DEPENDS api/*.c)
add_library(tfvk_library SHARED ${api_sources})
add_library(tfvk::tfvk ALIAS tfvk_library)
set_target_properties(tfvk_library PROPERTIES OUTPUT_NAME tfvk VERSION ${PROJECT_VERSION}
    SOVERSION ${TFVK_SOVERSION} LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
    ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
target_link_libraries(tfvk_library PUBLIC tfvk::headers PRIVATE tfvk_runtime)

# A glslang that is not the system's travels beside its module.
set(linked_libraries)
foreach(library IN LISTS glslang_libraries)
    if(library MATCHES "\\.so$" AND NOT glslang_folder IN_LIST CMAKE_C_IMPLICIT_LINK_DIRECTORIES)
        execute_process(COMMAND ${CMAKE_OBJDUMP} -p ${library} OUTPUT_VARIABLE headers)
        string(REGEX MATCH "SONAME +([^\n]+)" soname "${headers}")
        set(copy ${PROJECT_BINARY_DIR}/lib/tfvk/${CMAKE_MATCH_1})
        configure_file(${library} ${copy} COPYONLY)
        set(library ${copy})
    endif()
    list(APPEND linked_libraries ${library})
endforeach()
add_library(tfvk_glslang MODULE compiler/glslang/module.c)
set_target_properties(tfvk_glslang PROPERTIES PREFIX "" OUTPUT_NAME glslang
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/tfvk
    BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH ${TFVK_ORIGIN})
target_include_directories(tfvk_glslang PRIVATE . include)
target_include_directories(tfvk_glslang SYSTEM PRIVATE ${glslang_include})
target_link_libraries(tfvk_glslang PRIVATE ${linked_libraries} stdc++ m Threads::Threads)
add_dependencies(tfvk_runtime tfvk_glslang)

if(CMAKE_EXECUTABLE_FORMAT STREQUAL ELF) # Elsewhere, static libraries export nothing unasked.
    target_link_options(tfvk_library PRIVATE
        LINKER:--as-needed LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/api/exports.map)
    target_link_options(tfvk_glslang PRIVATE LINKER:--as-needed LINKER:--exclude-libs,ALL)
endif()

if(MPI_C_FOUND)
    add_library(tfvk_mpi MODULE distributed/mpi_module.c)
    set_target_properties(tfvk_mpi PROPERTIES PREFIX "" OUTPUT_NAME mpi
        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/tfvk)
    target_include_directories(tfvk_mpi PRIVATE . include ${tfvk_libraries_INCLUDE_DIRS})
    target_compile_definitions(tfvk_mpi PRIVATE _DEFAULT_SOURCE)
    target_link_libraries(tfvk_mpi PRIVATE MPI::MPI_C)
endif()

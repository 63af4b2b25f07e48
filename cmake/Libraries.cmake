# Finds the libraries that tfvk uses, or says how to get them all.
function(tfvk_require found name)
    if(NOT found)
        message(FATAL_ERROR "Building tfvk needs ${name}. On Debian and "
            "Ubuntu, this installs all that it needs:\n"
            "  sudo apt-get install gcc pkg-config glslang-tools glslang-dev spirv-tools "
            "libvulkan-dev libvulkan-volk-dev libjansson-dev libonig-dev libutf8proc-dev "
            "libcsv-dev zlib1g-dev\n")
    endif()
endfunction()

find_package(PkgConfig)
tfvk_require("${PKG_CONFIG_FOUND}" pkg-config)
pkg_check_modules(tfvk_libraries IMPORTED_TARGET GLOBAL jansson oniguruma libutf8proc zlib)
tfvk_require("${tfvk_libraries_FOUND}" "Jansson, Oniguruma, utf8proc and zlib")
find_library(CSV_LIBRARY csv)
tfvk_require("${CSV_LIBRARY}" libcsv)
pkg_check_modules(tfvk_jansson REQUIRED IMPORTED_TARGET GLOBAL jansson)
find_path(VOLK_INCLUDE_DIR volk.c)
tfvk_require("${VOLK_INCLUDE_DIR}" volk)

# Builds the C and C++ interface with cargo, for add_subdirectory or to install. See docs/cpp.md.

cmake_minimum_required(VERSION 3.21)
file(STRINGS Cargo.toml version REGEX "^version = " LIMIT_COUNT 1)
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version}")
project(Framewright VERSION ${version} LANGUAGES C)

find_program(FRAMEWRIGHT_CARGO cargo HINTS "$ENV{HOME}/.cargo/bin" NO_CMAKE_FIND_ROOT_PATH REQUIRED)
set(FRAMEWRIGHT_CARGO_PROFILE release CACHE STRING "Cargo's profile: release or dev")
set(FRAMEWRIGHT_CARGO_TARGET "" CACHE STRING "Rust's target triple, when cross-compiling")
set(FRAMEWRIGHT_CARGO_TARGET_DIR "${PROJECT_BINARY_DIR}/cargo" CACHE PATH "Where cargo builds")
set(FRAMEWRIGHT_CARGO_FLAGS "" CACHE STRING "A list of more arguments for `cargo build`")
option(FRAMEWRIGHT_INSTALL "Install Framewright's libraries and headers" ${PROJECT_IS_TOP_LEVEL})

set(crate "${PROJECT_SOURCE_DIR}/crates/framewright-c")
include("${crate}/cmake/FramewrightTargets.cmake")

set(built "${FRAMEWRIGHT_CARGO_TARGET_DIR}")
set(cargo_flags --profile ${FRAMEWRIGHT_CARGO_PROFILE} ${FRAMEWRIGHT_CARGO_FLAGS})
if(FRAMEWRIGHT_CARGO_TARGET)
  string(APPEND built "/${FRAMEWRIGHT_CARGO_TARGET}")
  list(APPEND cargo_flags --target ${FRAMEWRIGHT_CARGO_TARGET})
elseif(CMAKE_CROSSCOMPILING)
  message(FATAL_ERROR "Set FRAMEWRIGHT_CARGO_TARGET to Rust's name for the target")
endif()
string(REGEX REPLACE "^dev$" debug profile_folder ${FRAMEWRIGHT_CARGO_PROFILE})
string(APPEND built "/${profile_folder}")
set(linked_files ${FRAMEWRIGHT_STATIC_FILE} ${FRAMEWRIGHT_IMPORT_FILE})
list(TRANSFORM linked_files PREPEND "${built}/")

# It runs in every build, since only cargo knows whether anything has changed.
add_custom_target(framewright_cargo ALL
  COMMAND "${FRAMEWRIGHT_CARGO}" build --locked --package framewright-c
    --target-dir "${FRAMEWRIGHT_CARGO_TARGET_DIR}" ${cargo_flags}
  BYPRODUCTS ${linked_files} "${built}/${FRAMEWRIGHT_SHARED_FILE}"
  WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
  USES_TERMINAL VERBATIM)
framewright_add_targets("${crate}/include" "${built}" "${built}")
add_dependencies(Framewright::static framewright_cargo)
add_dependencies(Framewright::shared framewright_cargo)

if(NOT FRAMEWRIGHT_INSTALL)
  return()
endif()

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)
set(package "${CMAKE_INSTALL_LIBDIR}/cmake/Framewright")
configure_package_config_file("${crate}/cmake/FramewrightConfig.cmake.in" FramewrightConfig.cmake
  INSTALL_DESTINATION "${package}"
  PATH_VARS CMAKE_INSTALL_INCLUDEDIR CMAKE_INSTALL_LIBDIR CMAKE_INSTALL_BINDIR)
write_basic_package_version_file(FramewrightConfigVersion.cmake COMPATIBILITY SameMajorVersion)

# The paths are relative, so that the package can be moved.
file(RELATIVE_PATH headers_from_libraries
  "${CMAKE_INSTALL_FULL_LIBDIR}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
list(TRANSFORM FRAMEWRIGHT_SYSTEM_LIBRARIES PREPEND -l OUTPUT_VARIABLE system_flags)
list(JOIN system_flags " " system_flags)
configure_file("${crate}/cmake/framewright.pc.in" framewright.pc @ONLY)

install(DIRECTORY "${crate}/include/" TYPE INCLUDE)
install(FILES ${linked_files} TYPE LIB)
if(WIN32)
  install(PROGRAMS "${built}/${FRAMEWRIGHT_SHARED_FILE}" TYPE BIN)
else()
  install(PROGRAMS "${built}/${FRAMEWRIGHT_SHARED_FILE}" TYPE LIB)
endif()
install(FILES "${crate}/cmake/FramewrightTargets.cmake"
  "${PROJECT_BINARY_DIR}/FramewrightConfig.cmake"
  "${PROJECT_BINARY_DIR}/FramewrightConfigVersion.cmake" DESTINATION "${package}")
install(FILES "${PROJECT_BINARY_DIR}/framewright.pc"
  DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
install(FILES LICENSE-APACHE LICENSE-MIT TYPE DOC)

cmake_minimum_required(VERSION 3.21)
project(FramewrightSample LANGUAGES C CXX)

find_package(Vulkan REQUIRED)
find_package(glfw3 3.3 REQUIRED)
find_package(glm REQUIRED)
find_package(PNG REQUIRED)
find_path(VMA_INCLUDE_DIR vk_mem_alloc.h PATH_SUFFIXES vma REQUIRED)
find_program(GLSLANG NAMES glslang glslangValidator REQUIRED)

# With an installed package, this is find_package(Framewright REQUIRED).
add_subdirectory(../.. framewright)

add_executable(cpp-sample device.cpp main.cpp pipelines.cpp renderer.cpp scene.cpp vma.cpp)
target_compile_features(cpp-sample PRIVATE cxx_std_17)
target_compile_definitions(cpp-sample PRIVATE GLM_FORCE_DEPTH_ZERO_TO_ONE)
target_compile_options(cpp-sample PRIVATE $<$<CXX_COMPILER_ID:GNU,Clang,AppleClang>:-Wall>)
target_include_directories(cpp-sample SYSTEM PRIVATE "${VMA_INCLUDE_DIR}" "${PROJECT_BINARY_DIR}")
target_link_libraries(cpp-sample PRIVATE Framewright::static Vulkan::Vulkan glfw glm::glm PNG::PNG)

# Each shader becomes a header with an array of its SPIR-V, such as shadow_vert.
foreach(shader bloom.frag fullscreen.vert gbuffer.frag gbuffer.vert lighting.frag shadow.vert
    taa.comp tone_map.frag)
  string(REPLACE . _ array ${shader})
  add_custom_command(OUTPUT ${shader}.h
    COMMAND "${GLSLANG}" --quiet --target-env vulkan1.1 --vn ${array} -o ${shader}.h
      "${PROJECT_SOURCE_DIR}/shaders/${shader}"
    DEPENDS shaders/${shader} shaders/common.glsl VERBATIM)
  target_sources(cpp-sample PRIVATE "${PROJECT_BINARY_DIR}/${shader}.h")
endforeach()

//! Builds the programs in `c/` with AddressSanitizer, and runs them under the validation layer.

#![cfg(target_os = "linux")]

use std::path::{Path, PathBuf};
use std::process::Command;

const CRATE: &str = env!("CARGO_MANIFEST_DIR");
const WARNINGS: [&str; 5] = ["-Wall", "-Wextra", "-Wshadow", "-pedantic", "-Werror"];
const SANITIZERS: [&str; 3] = ["-g", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"];

fn run(command: &mut Command) {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(output.status.success(), "{command:?}:\n{}", String::from_utf8_lossy(&output.stderr));
}

fn compiler(name: &str, standard: &str, folder: &Path) -> Command {
    let mut command = Command::new(name);
    command.current_dir(folder).arg(standard).args(WARNINGS).arg(format!("-I{CRATE}/include"));
    command
}

fn source(name: &str) -> PathBuf {
    Path::new(CRATE).join("tests/c").join(name)
}

/// Links the shared library, which cargo has put beside this test, and runs the program.
fn link_and_run(mut compiler: Command, folder: &Path) {
    let test = std::env::current_exe().unwrap();
    let libraries = test.parent().unwrap().display();
    compiler.args(SANITIZERS).args([format!("-L{libraries}"), format!("-Wl,-rpath,{libraries}")]);
    // The path then comes before cargo's `LD_LIBRARY_PATH`, which may hold an older build.
    compiler.arg("-Wl,--disable-new-dtags");
    run(compiler.args(["-lframewright_c", "-pthread", "-ldl", "-o", "program"]));
    // lavapipe's LLVM leaks a little for each shader.
    std::fs::write(folder.join("leaks.txt"), "leak:libLLVM\n").unwrap();
    let mut program = Command::new(folder.join("program"));
    program.current_dir(folder).env("LSAN_OPTIONS", "suppressions=leaks.txt");
    // What a driver's globals point to would look leaked once the driver is unloaded.
    run(program.env("VK_LOADER_DISABLE_DYNAMIC_LIBRARY_UNLOADING", "1"));
}

#[test]
fn the_c_header_does_all_that_it_says() {
    let folder = tempfile::tempdir().unwrap();
    let mut cc = compiler("cc", "-std=c99", folder.path());
    cc.args(["rig.c", "main.c"].map(source));
    cc.args(["resources.c", "recording.c", "mistakes.c", "versions.c"].map(source));
    link_and_run(cc, folder.path());
}

#[test]
fn the_cpp_header_does_all_that_it_says() {
    let folder = tempfile::tempdir().unwrap();
    run(compiler("cc", "-std=c99", folder.path()).arg("-c").arg(source("rig.c")));
    let mut cpp = compiler("c++", "-std=c++17", folder.path());
    cpp.arg(source("wrapper.cpp")).arg("rig.o");
    link_and_run(cpp, folder.path());
}

#[test]
fn the_cpp_header_compiles_without_exceptions() {
    let mut cpp = compiler("c++", "-std=c++20", Path::new(CRATE));
    run(cpp.args(["-fno-exceptions", "-fno-rtti", "-fsyntax-only", "include/framewright.hpp"]));
}

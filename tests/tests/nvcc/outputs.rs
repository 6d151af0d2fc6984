//! Outputs, dependency files, messages and the exit status are nvcc's, on a hit too.

use std::collections::BTreeMap;
use std::fs;
use std::process::{Command, Output};

use object::{Object, ObjectSection, ObjectSymbol, SymbolKind};

use crate::project::{Project, Route, need, succeed, text};

const TWO_TARGETS: &str =
    "-gencode arch=compute_80,code=sm_80 -gencode arch=compute_90,code=[sm_90,compute_90]";

/// A message without what differs between two runs of nvcc: temporary files, and times.
fn steady(message: &[u8]) -> String {
    let word = |word: &str| if word.contains("tmpxft_") { "FILE".into() } else { word.to_owned() };
    let message = text(message);
    let lines = message.lines().filter(|line| !line.contains("Compile time"));
    lines.map(|line| Vec::from_iter(line.split(' ').map(word)).join(" ") + "\n").collect()
}

/// What counts of a file. An object has the names of temporary files too.
fn essence(name: &str, bytes: &[u8]) -> String {
    let digest = |bytes: &[u8]| {
        format!(
            "{} bytes, {:x}",
            bytes.len(),
            std::hash::BuildHasher::hash_one(
                &std::hash::BuildHasherDefault::<std::hash::DefaultHasher>::new(),
                bytes
            )
        )
    };
    match name.rsplit('.').next().unwrap() {
        "d" | "ptx" => text(bytes),
        "o" => {
            let file = object::File::parse(bytes).unwrap();
            let symbols = file.symbols().filter(|symbol| symbol.kind() != SymbolKind::File);
            let sections =
                file.sections().map(|section| (section.name().unwrap(), section.data().unwrap()));
            let sections =
                sections.filter(|(name, _)| name.contains("fatbin") || name.starts_with(".text"));
            let sections = sections.map(|(name, data)| format!("{name}: {}\n", digest(data)));
            sections.chain(symbols.map(|symbol| format!("{}\n", symbol.name().unwrap()))).collect()
        }
        "a" | "out" => String::new(),
        _ => digest(bytes),
    }
}

/// Runs a command, and takes away the files that it made.
fn effects(project: &Project, run: impl FnOnce() -> Output) -> (String, BTreeMap<String, Vec<u8>>) {
    let before = project.files();
    let output = run();
    let mut made = project.files();
    made.retain(|name, _| !before.contains_key(name));
    made.keys().for_each(|name| fs::remove_file(project.path(name)).unwrap());
    let files = String::from_iter(
        made.iter().map(|(name, bytes)| format!("{name}: {}\n", essence(name, bytes))),
    );
    (
        format!(
            "{}\nstdout: {}stderr: {}{files}",
            output.status,
            steady(&output.stdout),
            steady(&output.stderr)
        ),
        made,
    )
}

#[track_caller]
fn compare_with(project: &Project, line: &str, prepare: &dyn Fn(&mut Command), routes: &[Route]) {
    let mut plain = project.plain(line);
    prepare(&mut plain);
    let (expected, _) = effects(project, || plain.output().unwrap());
    let mut first = None;
    for route in routes {
        let (actual, made) = effects(project, || {
            let mut ours = project.ours(line);
            prepare(&mut ours);
            let (output, taken) = project.run(&mut ours);
            assert!(
                taken == *route || *route == Route::Compiled && taken == Route::Reused,
                "{line}: {taken:?}: {}",
                text(&ours.env("CUDA_LINK_LOG", "1").output().unwrap().stderr)
            );
            output
        });
        let difference = actual.lines().zip(expected.lines()).find(|(ours, theirs)| ours != theirs);
        assert!(
            actual == expected,
            "{line} with {}: {difference:?}\n{actual:.1500}",
            project.nvcc.display()
        );
        assert!(
            *route == Route::LeftToNvcc || *first.get_or_insert_with(|| made.clone()) == made,
            "{line}"
        );
    }
}

#[track_caller]
fn compare(project: &Project, line: &str) {
    compare_with(project, line, &|_| {}, &[Route::Compiled, Route::Reused]);
}

#[test]
fn each_release_gives_its_object_warnings_and_dependencies() {
    for release in ["12.0", "12.9", "13.0", "13.1", "13.2", "13.3", "13.4", "13.5"] {
        let Some(project) = Project::new(release) else { continue };
        compare(&project, "-c small.cu -arch=sm_90 -MD -O2 -Xptxas -v");
    }
}

#[test]
fn each_kind_of_output_is_nvccs() {
    for release in ["12.9", "13.0"] {
        let Some(project) = Project::new(release) else { continue };
        project.write("main.cpp", "int launch(int*); int main() { return 0; }");
        project.write("other.cu", "__device__ int twice(int x) { return 2 * x; }");
        project.write("out dir/keep", "");
        project.write("options.txt", "-DUNUSED=\"a b\"\r\n-MMD -MP\n-o \"out dir/from file.o\"\n");
        let library = format!("-L{}", project.nvcc.with_file_name("../lib").display());
        for line in [
            "-ptx small.cu -arch=sm_90 -MMD -odir out~dir",
            "-cubin small.cu -arch=sm_90a -lineinfo -o k.cubin -MMD -MT a~b -MF k.d",
            &format!("-fatbin small.cu {TWO_TARGETS} --threads 2"),
            &format!("-c small.cu {TWO_TARGETS} --verbose -MD -Xcompiler -fPIC,-Wall"),
            "-c small.cu -gencode arch=compute_90,code=compute_90 --options-file options.txt",
            "-dc small.cu other.cu -arch=sm_90 -MMD -MD",
            "-dc -dlto small.cu -arch=sm_90",
            "-lib small.cu main.cpp -arch=sm_90 -G -g",
            &format!("-rdc=true small.cu other.cu main.cpp -arch=sm_90 {library}"),
        ] {
            compare(&project, line);
        }
        let variables = |command: &mut Command| {
            command
                .env("NVCC_APPEND_FLAGS", "-v -MMD -o x.o")
                .env("NVCC_PREPEND_FLAGS", "-arch=sm_86");
        };
        compare_with(&project, "-c small.cu", &variables, &[Route::Compiled, Route::Reused]);
    }
}

#[test]
fn a_failure_of_each_step_is_told_as_nvcc_tells_it() {
    let project = need!(Project::new("13.0"));
    for (source, flags, route) in [
        ("#include \"gone.h\"", "", Route::LeftToNvcc),
        ("int a = ;", "-v -MD", Route::Compiled),
        ("#ifdef __CUDA_ARCH__\nint a = ;\n#endif", TWO_TARGETS, Route::Compiled),
        ("__global__ void k() { int unused; asm(\"rubbish;\"); }", "", Route::Compiled),
        ("void f() { asm(\"rubbish\"); }", "", Route::Compiled),
        ("void f() { int unused; }", "-Werror all-warnings", Route::Compiled),
        ("", "-arch=sm_1", Route::LeftToNvcc),
        ("", "-o gone/k.o", Route::LeftToNvcc),
        ("", "-MD -MF gone/k.d", Route::LeftToNvcc),
    ] {
        project.write("bad.cu", source);
        // The first source is compiled although the second fails.
        let sources = if flags.is_empty() { "small.cu bad.cu" } else { "bad.cu" };
        let line = format!("-c {sources} {flags}");
        assert!(!project.plain(&line).output().unwrap().status.success(), "{line}");
        ["small.o", "bad.d"].into_iter().for_each(|name| drop(fs::remove_file(project.path(name))));
        compare_with(&project, &line, &|_| {}, &[route]);
    }
}

#[test]
fn what_is_not_understood_is_left_to_nvcc_and_the_trace_says_why() {
    let project = need!(Project::new("13.0"));
    project.write("k.cu", "__global__ void k() {}");
    for (line, reason) in [
        ("--version", "nvcc's own job"),
        ("-M k.cu", "is no command"),
        ("-ptx k.cu -o /dev/stdout", "can't be a plain file"),
        ("-ptx k.cu -Xcompiler -fdirectives-only,-fno-directives-only", "gets -fdirectives-only"),
    ] {
        compare_with(&project, line, &|_| {}, &[Route::LeftToNvcc]);
        let trace = project.trace(&mut project.ours(line));
        assert!(trace.contains("left to nvcc") && trace.contains(reason), "{trace}");
        let _ = fs::remove_file(project.path("k.ptx"));
    }
    succeed(
        project.ours("-ptx -x cu - -o in.ptx").stdin(fs::File::open(project.path("k.cu")).unwrap()),
    );
    succeed(
        project
            .ours("-ptx -x cu /dev/stdin -o in.ptx")
            .stdin(fs::File::open(project.path("k.cu")).unwrap()),
    );
    assert!(text(&project.read("in.ptx")).contains(".entry _Z1kv"));
}

#[test]
fn sources_as_people_save_and_name_them_compile_as_with_nvcc() {
    let project = need!(Project::new("13.0"));
    let source = text(&project.read("small.cu")).replace("small.cuh", "h é/a#$.h");
    project.write("h é/a#$.h", b"\xef\xbb\xbf// caf\xe9\r\n#define WEIGHT 1\r\n");
    project.write("it's é.cu", format!("\u{feff}{}", source.replace('\n', "\r\n")));
    compare(&project, "-c it's~é.cu -MMD -MP -o k.o");
}

#[test]
fn the_same_inputs_give_the_same_object_even_if_it_exports_nothing() {
    for release in ["12.0", "13.0"] {
        let Some(project) = Project::new(release) else { continue };
        let source = "namespace { __global__ void k() {} struct S { S() { k<<<1, 1>>>(); } } s; }";
        ["a/k.cu", "b/k.cu"].into_iter().for_each(|name| project.write(name, source));
        for mode in [
            "-c -g -Xcompiler -fsanitize=address",
            "-dlink -rdc=true -g",
            &format!("-fatbin {TWO_TARGETS}"),
        ] {
            let [first, second] = [(); 2].map(|()| {
                succeed(project.clean(&mut project.ours(&format!("{mode} a/k.cu -o k.o"))));
                project.read("k.o")
            });
            assert!(first == second, "{mode} with {release}");
        }
        // Their private symbols still differ, or these two would not link.
        project.write("main.cpp", "int main() {}");
        let library = project.nvcc.with_file_name("../lib");
        succeed(project.ours("-rdc=true a/k.cu b/k.cu main.cpp -L").arg(library));
    }
}

#[test]
fn a_library_has_every_object_although_their_sources_have_one_name() {
    let project = need!(Project::new("13.0"));
    project.write("small.cpp", "int in_the_first() { return 1; }");
    project.write("b/small.cpp", "int in_the_second() { return 2; }");
    succeed(&mut project.ours("-lib small.cu small.cpp b/small.cpp -o all.a"));
    let symbols = text(&succeed(project.command("nm").arg("all.a")).stdout);
    assert!(["launch", "in_the_first", "in_the_second"].iter().all(|name| symbols.contains(name)));
}

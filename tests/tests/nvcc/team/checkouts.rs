//! What another machine gets from the store is what it would have made itself.

use std::os::unix::fs::symlink;
use std::process::Command;

use cuda_link::{Input, Limits};
use object::{Object, ObjectSection};
use tests::servers::{Redis, S3};

use super::{Variables, command, flush, store};
use crate::project::{Project, Route, need, succeed, text};

const NAMING_ITS_FILES: &str = "#include <cassert>\n#include <deep/where.h>\n#include \"small.cu\"
    __global__ void checked(int* p) { assert(*p); }\nconst char* here = __FILE__;";

/// Two machines whose checkouts and toolkits lie in different places.
fn two_machines(release: &'static str) -> Option<[Project; 2]> {
    let [first, mut second] = [Project::new(release)?, Project::new(release)?];
    symlink(second.root_of_cuda(), second.aside("my-cuda")).unwrap();
    let within = second.nvcc.strip_prefix(second.root_of_cuda()).unwrap();
    second.nvcc = second.aside("my-cuda").join(within);
    for project in [&first, &second] {
        project.write("include/deep/where.h", "const char* there = __FILE__;");
        project.write("k.cu", NAMING_ITS_FILES);
    }
    Some([first, second])
}

/// Every path is a full one, as CMake has them. `@` stands for the checkout.
fn line(project: &Project, flags: &str) -> String {
    format!("{flags} -I@include @k.cu -MD -MF k.d -o k.out")
        .replace('@', project.path("").to_str().unwrap())
}

fn compile(project: &Project, flags: &str, variables: &Variables) -> Command {
    let mut command = project.ours(&line(project, flags));
    command.envs(variables.clone());
    command
}

/// The second machine's route, once the first has filled the store.
#[track_caller]
fn shared([first, second]: &[Project; 2], flags: &str, variables: &Variables) -> Route {
    succeed(compile(first, flags, variables).env("LANG", "C"));
    flush(first, variables);
    let (served, route) = second.run(compile(second, flags, variables).env("LANG", "POSIX"));
    let (bytes, rule) = (second.read("k.out"), second.read("k.d"));

    let nowhere = store(format!("redis://127.0.0.1:{}?read-only", tests::servers::free_port()));
    second.run(second.clean(&mut compile(second, flags, &nowhere)));
    assert!(bytes == second.read("k.out"), "{flags}: a clean build has other bytes");
    let plain = succeed(second.plain(&line(second, flags)).env("LANG", "POSIX"));
    assert_eq!(
        (text(&served.stderr), text(&rule)),
        (text(&plain.stderr), text(&second.read("k.d")))
    );
    assert!(!text(&bytes).contains(first.path("").to_str().unwrap()), "{flags}");
    route
}

#[test]
fn another_checkout_compiles_nothing_with_redis() {
    let redis = need!(Redis::start());
    for (release, flags) in
        [("13.0", "-c -arch=sm_90"), ("12.0", "-dc -arch=sm_80"), ("13.5", "-ptx")]
    {
        let Some(machines) = two_machines(release) else { continue };
        assert_eq!(shared(&machines, flags, &store(redis.address())), Route::Reused, "{flags}");
        let why = text(&succeed(&mut command(&machines[1], "why", &Vec::new())).stdout);
        assert!(!why.contains("cicc"), "{why}");
    }
}

#[test]
fn another_checkout_compiles_nothing_with_s3_and_names_its_files_within_their_folders() {
    let (s3, machines) = need!(S3::start().zip(two_machines("13.0")));
    let variables = S3::variables(s3.port);
    assert_eq!(shared(&machines, "-c", &variables), Route::Reused);
    let project = &machines[1];
    project.write("main.cpp", "#include <cstdio>\nextern const char *here, *there;\nint main() { printf(\"%s %s\", here, there); }");
    succeed(&mut compile(project, "-c", &variables));
    std::fs::rename(project.path("k.out"), project.path("k.o")).unwrap();
    succeed(&mut command(project, "exec -- nvcc k.o main.cpp -o main", &Vec::new()));
    let printed = succeed(&mut project.command(project.path("main"))).stdout;
    assert_eq!(text(&printed), "k.cu deep/where.h");
}

#[test]
fn a_comment_in_another_checkout_is_a_hit_unless_it_moves_a_warning() {
    let (redis, machines) = need!(Redis::start().zip(two_machines("13.0")));
    let (second, variables) = (&machines[1], store(redis.address()));
    second.write("include/deep/where.h", "// A comment.\nconst char* there = __FILE__;");
    assert_eq!(shared(&machines, "-c", &variables), Route::Reused);
    second.write("small.cu", [b"// A comment.\n", &second.read("small.cu")[..]].concat());
    shared(&machines, "-c", &variables);
}

#[test]
fn a_result_that_has_a_full_path_is_not_served_to_another_checkout() {
    let (redis, machines) = need!(Redis::start().zip(two_machines("13.0")));
    for (flags, code) in [
        ("-c -g", ""),
        ("-c -DAT=@", "#define S(x) #x\n#define T(x) S(x)\nconst char* at = T(AT);"),
        ("-c", "const char* at = __builtin_FILE();"),
        ("-c", "const char* at = R\"(\n# 1 \"@k.cu\"\n)\";"),
    ] {
        let source = format!("__global__ void k() {{}}\n{code}");
        machines.iter().for_each(|project| {
            project.write("k.cu", source.replace('@', project.path("").to_str().unwrap()))
        });
        shared(&machines, flags, &store(redis.address()));
        succeed(&mut compile(&machines[1], flags, &store(redis.address())));
        assert!(
            text(&machines[1].read("k.out"))
                .contains(machines[1].path("").to_str().unwrap().trim_end_matches('/'))
        );
    }
}

#[test]
fn two_checkouts_in_one_working_directory_each_get_their_own_code() {
    let (redis, project) = need!(Redis::start().zip(Project::new("13.0")));
    for name in ["first", "second"] {
        project
            .write(&format!("{name}/k.cu"), format!("extern \"C\" __global__ void {name}() {{}}"));
    }
    // Only files that are older than a tick of the clock are watched.
    std::thread::sleep(std::time::Duration::from_millis(50));
    for name in ["first", "second"] {
        let line = format!("-ptx {}", project.path(name).join("k.cu").display());
        succeed(project.ours(&line).envs(store(redis.address())));
        assert!(text(&project.read("k.ptx")).contains(&format!(".entry {name}")));
    }
}

#[test]
fn sources_of_one_name_keep_their_private_symbols_apart() {
    let (redis, project) = need!(Redis::start().zip(Project::new("13.0")));
    let main = "#include <cstdio>\nint sum = 0;\nint main() { printf(\"%d\", sum); }";
    project.write("main.cpp", main);
    // The first is what nvcc takes for an export, although both sources may have it.
    for (start, flag) in [("__constant__ float table[2] = {1, 2};", "-c"), ("", "-c"), ("", "-dc")]
    {
        for (name, value) in [("a", 1), ("b", 20)] {
            let code = format!(
                "{start}\nstatic __device__ int v;\nextern int sum;\n#include \"value.h\"
                namespace {{ struct Own {{ int get() {{ return VALUE; }} }};
                __global__ void k(int* p) {{ *p = v++; }} int added = sum += Own().get(); }}"
            );
            project.write(&format!("{name}/k.cu"), code);
            project.write(&format!("{name}/value.h"), format!("#define VALUE {value}"));
            let line = format!("{flag} {} -o {name}.o", project.path(name).join("k.cu").display());
            succeed(project.ours(&line).envs(store(redis.address())));
            assert_names_agree(&project.read(&format!("{name}.o")));
        }
        succeed(&mut command(&project, "exec -- nvcc a.o b.o main.cpp -o main", &Vec::new()));
        assert_eq!(text(&succeed(&mut project.command(project.path("main"))).stdout), "21");
    }
}

/// The host registers each kernel by the name that it has in the fatbin.
fn assert_names_agree(object: &[u8]) {
    let inspection = Input::new("k.o", object.to_vec()).inspect(&Limits::default()).unwrap();
    let file = object::File::parse(object).unwrap();
    let of_host = file.sections().filter(|section| section.name().unwrap().starts_with(".rodata"));
    let strings = String::from_iter(of_host.map(|section| text(section.data().unwrap())));
    assert!(matches!(inspection.kernels(), [name] if strings.contains(name)), "{strings:?}");
}

#[test]
fn an_edit_to_a_kernel_spares_the_host_compiler_in_another_checkout_too() {
    let (redis, [first, second]) = need!(Redis::start().zip(two_machines("13.0")));
    let variables = store(redis.address());
    let source = |value| {
        format!(
            "namespace {{ __global__ void k(int* p) {{ *p = {value}; }} }}\nvoid run() {{ k<<<1, 1>>>(0); }}"
        )
    };
    first.write("k.cu", source(1));
    succeed(&mut compile(&first, "-c", &variables));
    flush(&first, &variables);
    second.write("k.cu", source(2));
    succeed(&mut compile(&second, "-c", &variables));
    let why = text(&succeed(&mut command(&second, "why --json", &Vec::new())).stdout);
    assert!(why.contains("\"ptxas\"") && !why.contains("\"host\""), "{why}");
    let edited = second.read("k.out");
    redis.ask("FLUSHALL");
    succeed(second.clean(&mut compile(&second, "-c", &store(redis.address() + "?read-only"))));
    assert!(edited == second.read("k.out"));
}

#[test]
fn after_an_edit_another_checkout_asks_for_all_kernels_at_once() {
    let (redis, [first, second]) = need!(Redis::start().zip(two_machines("13.0")));
    let variables = store(redis.address());
    let source = |last: u32| {
        let kernel =
            |(number, value)| format!("__global__ void k{number}(int* p) {{ *p = {value}; }}\n");
        String::from_iter((0..39).chain([last]).enumerate().map(kernel))
    };
    first.write("k.cu", source(39));
    succeed(&mut compile(&first, "-ptx", &variables));
    flush(&first, &variables);
    second.write("k.cu", source(77));
    let trace = second.trace(&mut compile(&second, "-ptx", &variables));
    assert!(trace.contains("compiled=1 reused=39") && trace.contains("keys=41"), "{trace}");
    assert!(trace.matches("asking the store").count() <= 4, "{trace}");
}

#[test]
fn a_link_and_a_build_script_use_the_store_and_its_entries_are_compressed() {
    let (redis, [first, second]) = need!(Redis::start().zip(two_machines("13.0")));
    let variables = store(redis.address());
    let link = |project: &Project| {
        project.write("scale.cu", std::fs::read(tests::input("scale.cu")).unwrap());
        let line = "link --json --arch sm_90 scale.cu -o scale.cubin";
        let report = succeed(&mut command(project, line, &variables)).stdout;
        flush(project, &variables);
        serde_json::from_slice::<serde_json::Value>(&report).unwrap()["cached"].clone()
    };
    assert_eq!([&first, &second].map(link), [false, true]);
    assert_eq!(first.read("scale.cubin"), second.read("scale.cubin"));
    let usage = cuda_link::Cache::at(first.aside("cache")).usage().unwrap();
    assert!(redis.number("DBSIZE") == usage.entries && redis.bytes() < usage.bytes * 2 / 3);

    let build = |project: &Project| {
        let mut script = crate::script::script(project, &["small.cu", "library=k", "targets=90"]);
        project.run(script.env("DEBUG", "false").envs(variables.clone())).1
    };
    assert_eq!([&first, &second].map(build), [Route::Compiled, Route::Reused]);
}

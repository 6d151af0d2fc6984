//! C++ through the command.

use serde_json::json;
use tests::release;

use crate::support::{Scratch, json, need};

#[test]
fn link_and_compile_take_the_flags_and_report_names_and_files() {
    let (release, scratch) = (need!(release("13.0")), Scratch::new());
    let header =
        scratch.write("include/n.h", "static_assert(__cplusplus > 201703 && ON == 1 && N == 4);");
    scratch.write(
        "k.cu",
        "#include <n.h>\ntemplate <class T> __global__ void k(T* p) { *p = sinf(*p); }",
    );
    let command = |words: &str| {
        let mut command = tests::command();
        command.current_dir(scratch.path("")).env("CUDA_DYN_ROOT", &release.root);
        command.env("CUDA_LINK_CACHE_DIR", scratch.path("cache")).args(words.split(' '));
        command
    };
    let flags =
        "--arch sm_90 k.cu -I include -DON -D N=4 --std c++20 --fast-math --instantiate k<float>";
    for (verb, is_cached) in
        [("link", false), ("link", true), ("compile --emit cubin", false), ("compile", false)]
    {
        let (report, _) = json(&mut command(&format!("{verb} {flags} -o out")));
        assert_eq!(report["real_names"], json!({ "k<float>": "_Z1kIfEvPT_" }), "{report}");
        assert_eq!(
            (&report["included_files"], &report["cached"]),
            (&json!([header]), &json!(is_cached))
        );
    }
    assert!(std::fs::read_to_string(scratch.path("out")).unwrap().contains("sin.approx"));

    for (words, status, text) in [
        (format!("link {flags} -o k.cu"), 2, "would replace"),
        (format!("link {flags} -o include/n.h"), 2, "would replace"),
        (format!("compile {flags} --no-verify -o out"), 2, "NVVM IR"),
        ("link --arch sm_90 k.cu -o out".into(), 1, "k.cu:1:15: the header n.h was not found"),
        ("link --arch sm_90 k.cu -I include -o out".into(), 1, "| static_assert(__cplusplus"),
        ("which headers".into(), 0, "cuda_fp16.h"),
        ("probe --nvrtc -- -std=c++98x".into(), 0, "unsupported"),
    ] {
        let output = command(&words).output().unwrap();
        let printed =
            String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).replace("|   ", "| ");
        assert!(
            output.status.code() == Some(status) && printed.contains(text),
            "{words}: {printed}"
        );
    }
}

#[test]
fn each_command_takes_what_the_other_takes() {
    let (release, scratch) = (need!(release("13.0")), Scratch::new());
    scratch.write("k.cu", "extern \"C\" __global__ void k(int* out) { *out = 1; }");
    let run = |words: &str| {
        let mut command = tests::command();
        command.current_dir(scratch.path("")).env("CUDA_DYN_ROOT", &release.root);
        let (report, _) = json(command.args(words.split(' ')).arg("--arch=sm_90"));
        let output = report["output"].as_str().unwrap_or_else(|| panic!("{words}: {report}"));
        (std::fs::read(scratch.path(output)).unwrap(), report)
    };
    assert_eq!(run("compile -O3 k.cu -o k.ptx").0, run("compile k.cu -o k.ptx").0);
    assert!(run("link --emit ltoir k.cu -o k.ltoir").0.starts_with(b"\xedCN\x7f"));
    assert_eq!(run("link k.ltoir -o k.cubin").1["kernels"][0]["name"], "k");
}

#[test]
fn a_library_behind_the_users_header_costs_no_more_runs() {
    let (release, scratch) = (need!(release("13.0")), Scratch::new());
    scratch.write("mine.h", "#include <thrust/complex.h>\n");
    let runs = |header: &str| {
        let source = scratch.write("k.cu", format!("#include {header}\n__global__ void k() {{}}"));
        let mut command = tests::command();
        command.env("CUDA_DYN_ROOT", &release.root).env("CUDA_LINK_LOG", "1");
        command.args(["compile", "--no-cache", "--arch", "sm_90", "-o", "/dev/null"]);
        let output = command.arg(source).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8_lossy(&output.stderr).matches("nvrtc-compile").count()
    };
    assert_eq!(["<thrust/complex.h>", "\"mine.h\""].map(runs), [1, 1]);
}

//! A file that is divided gives the bytes of one that is not, and nvcc's kernels.

use tests::Likeness;

use crate::project::{Project, need, succeed, text};

/// Compiles whole and in shares, and gives what the second traced.
#[track_caller]
fn compare(project: &Project, line: &str, shares: &str) -> String {
    let build = |shares: &str| {
        let mut command = project.ours(&format!("{line} -o ../out"));
        project
            .clean(&mut command)
            .env("CUDA_LINK_SHARES", shares)
            .env("CUDA_LINK_JOBS", if shares == "1" { "1" } else { "3" });
        let trace = project.trace(&mut command);
        let is_traced = |line: &str| {
            line.trim_start().split_once("s ").is_some_and(|(time, _)| time.parse::<f64>().is_ok())
        };
        let messages = Vec::from_iter(
            trace
                .lines()
                .filter(|line| !is_traced(line) && !line.contains("Compile time"))
                .map(String::from),
        );
        (project.read("../out"), messages, trace)
    };
    let (whole, divided) = (build("1"), build(shares));
    assert!(whole.0 == divided.0, "{line} with {}: {}", project.nvcc.display(), divided.2);
    assert_eq!(whole.1, divided.1, "{line}");
    if line.starts_with("-c ") || line.starts_with("-fatbin ") {
        let theirs = text(&succeed(&mut project.plain(&format!("{line} -o ../theirs"))).stderr);
        assert_eq!(
            Vec::from_iter(theirs.lines().filter(|line| !line.contains("Compile time"))),
            whole.1,
            "{line}"
        );
        let likeness = Likeness::of_objects(&whole.0, &project.read("../theirs"));
        assert!(likeness.kernels > 1 && likeness.unlike.is_empty(), "{line}: {likeness}");
    }
    divided.2
}

#[track_caller]
fn assert_divided(project: &Project, line: &str) {
    let trace = compare(project, line, "3");
    assert!(trace.contains("joined"), "{line}: {trace}");
}

#[test]
fn each_release_divides_with_line_information() {
    for (release, arch) in [
        ("12.0", "sm_70"),
        ("12.9", "sm_120"),
        ("13.0", "sm_90"),
        ("13.3", "sm_80"),
        ("13.5", "sm_100f"),
    ] {
        let Some(project) = Project::new(release) else { continue };
        assert_divided(&project, &format!("-c many.cu -arch={arch} -lineinfo -Xptxas -v"));
    }
}

/// In fewer shares, kernels that must not be parted may stay together by luck.
#[test]
fn each_group_alone_has_the_code_that_it_has_among_the_others() {
    for (release, arch) in [("12.0", "sm_70"), ("13.5", "sm_100")] {
        let Some(project) = Project::new(release) else { continue };
        let trace = compare(&project, &format!("-ptx many.cu -arch={arch} -lineinfo"), "32");
        assert!(
            trace.contains("joined") && text(&project.read("../out")).contains("kept_for_a_tool"),
            "{trace}"
        );
    }
}

#[test]
fn each_kind_of_output_is_divided() {
    let project = need!(Project::new("13.0"));
    assert_divided(
        &project,
        "-c many.cu -arch=sm_86 -std=c++14 -g --use_fast_math -maxrregcount=40",
    );
    assert_divided(&project, "-ptx many.cu -arch=sm_100 -Dmain=static~main_of_none -w");
    assert_divided(
        &project,
        "-fatbin many.cu -gencode arch=compute_80,code=sm_80 -gencode arch=compute_120,code=compute_120",
    );
}

#[test]
fn candles_kernels_are_nvccs_when_divided() {
    let project = need!(Project::new("13.0"));
    let sources = need!(tests::workload::candle_sources());
    for source in sources
        .iter()
        .filter(|source| ["conv.cu", "sort.cu"].iter().any(|name| source.name().ends_with(name)))
    {
        let source = std::path::absolute(source.name()).unwrap();
        assert_divided(
            &project,
            &format!(
                "-fatbin {} -arch=sm_90 -lineinfo -std=c++17 --expt-relaxed-constexpr -w",
                source.display()
            ),
        );
    }
}

#[test]
fn what_can_not_be_divided_is_compiled_whole_and_the_trace_says_why() {
    let project = need!(Project::new("13.0"));
    let many = text(&project.read("many.cu"));
    for (more, flags, reason) in [
        ("", "-rdc=true", "cicc gets --device-c"),
        (
            "__global__ void label() { asm volatile(\"L%=:\" :: \"n\"(1)); }",
            "",
            "numbers its labels",
        ),
        (
            "__global__ void local(int* out) { int x; *out = atomicAdd(&x, 1); }",
            "",
            "the optimiser has something to say",
        ),
        (
            "__global__ void wide(int* out) { extern __shared__ __align__(256) int w[]; *out = *w; }",
            "",
            "dynamic shared memory",
        ),
        ("__global__ void names(void** out) { *out = (void*)power; }", "", "names a kernel"),
    ] {
        project.write("k.cu", format!("{many}\n{more}\n"));
        let trace = compare(&project, &format!("-cubin k.cu -arch=sm_90 {flags}"), "2");
        assert!(trace.contains(reason) && !trace.contains("joined"), "{reason}: {trace}");
    }
}

#[test]
fn idle_cores_divide_a_file_and_busy_ones_do_not() {
    let project = need!(Project::new("13.0"));
    let slow = "template <int N> __global__ void slow(float* v) { _Pragma(\"unroll\") for (int i = 0; i < 150; i++) v[i] = sinf(v[i + N]); }";
    let instances =
        String::from_iter((1..=3).map(|n| format!("template __global__ void slow<{n}>(float*);")));
    project.write("k.cu", format!("{slow}\n{instances}"));
    let [idle, busy] = ["8", "2"].map(|jobs| {
        let trace = project
            .trace(project.clean(&mut project.ours("-ptx k.cu")).env("CUDA_LINK_JOBS", jobs));
        (trace.contains("dividing"), project.read("k.ptx"))
    });
    assert!(idle.0 && !busy.0 && idle.1 == busy.1);
}

#[test]
fn restrict_on_a_local_of_a_template_counts_in_a_share() {
    let project = need!(Project::new("13.0"));
    let source = "typedef const float *__restrict__ In; typedef float *__restrict__ Out;
        template <int N> __global__ void k(const float *a, float *b) {
            In in = a; Out out = b;
            for (int i = 0; i < N; i++) out[i + threadIdx.x] = in[i * threadIdx.x];
        }
        template __global__ void k<2>(const float *, float *);
        template __global__ void k<3>(const float *, float *);";
    project.write("k.cu", source);
    let [whole, divided] = ["1", "2"].map(|shares| {
        let mut command = project.ours("-ptx -arch=sm_90 k.cu");
        let trace = project.trace(project.clean(&mut command).env("CUDA_LINK_SHARES", shares));
        assert_eq!(trace.contains("merged"), shares == "2", "{trace}");
        String::from_utf8(project.read("k.ptx")).unwrap()
    });
    assert!(whole.contains("ld.global.nc"), "{whole}");
    assert_eq!(divided, whole);
}

//! An LTO link whose kernels are shared among several gives what the one link gives.

use cuda_link::link::Compilation;
use cuda_link::{ErrorKind, Toolchain, Version};
use tests::{answer_lto_ir, compile_cuda, heavy_kernels, release, variables};

use crate::support::{Scratch, assert_shapes_of, kernel_names, linker, need, observed, refused};

#[test]
fn the_kernels_and_variables_are_those_of_the_one_link() {
    // 12.6 is the last release that stays one link.
    let stateful = ["12.6", "12.8", "13.0", "13.2", "13.5"];
    for (name, releases) in [("stateful", &stateful[..]), ("stateless", &["12.9", "13.4"])] {
        let ir = need!(heavy_kernels(name, &["-dlto"]));
        for release in releases.iter().copied().filter_map(release) {
            let base = linker(&release).input(ir.clone());
            let (shared, one) = (base.link().unwrap(), base.split(false).link().unwrap());
            assert_eq!(
                shared.plan().is_split(),
                release.version >= Version::new(12, 8),
                "{name}: {shared:?}"
            );
            assert_eq!(shared.plan().modules()[0].compilation(), Compilation::Lto);
            assert_eq!(
                (kernel_names(&shared), shared.warnings()),
                (kernel_names(&one), one.warnings())
            );
            assert_shapes_of(one.bytes(), &shared);
            assert_eq!(
                variables(shared.bytes()),
                variables(one.bytes()),
                "{name} with {}",
                release.name
            );
        }
    }
}

#[test]
fn each_option_still_takes_effect() {
    let source = String::from_iter((0..3).map(|n| format!(
        "__global__ void k{n}(float* v, int n) {{ float s[40];
            _Pragma(\"unroll\") for (int i = 0; i < 40; i++) s[i] = v[i * n] / v[{n}];
            for (int j = 0; j < n; j++) _Pragma(\"unroll\") for (int i = 0; i < 40; i++) s[i] = s[i] * s[(i + 7) % 40] + sinf(v[j]);
            _Pragma(\"unroll\") for (int i = 0; i < 40; i++) v[i] = s[i]; }}"
    )));
    let (release, ir) = need!(release("13.0").zip(compile_cuda("options.cu", &source, &["-dlto"])));
    let (base, float) = (linker(&release).input(ir), cuda_link::FloatOptions::new());
    let mut seen = Vec::new();
    for linker in [
        base.clone(),
        base.clone().max_registers(32),
        base.clone().opt_level(0),
        base.clone().opt_level(1),
        base.clone().line_info(true),
        base.clone().float(float.fma(false)),
        base.clone().float(float.prec_div(false).ftz(true)),
        base.clone().fast_compile(cuda_link::FastCompile::Max),
        base.ptxas_option("--maxrregcount=40"),
    ] {
        let (shared, one) = (linker.link().unwrap(), linker.clone().split(false).link().unwrap());
        assert!(shared.plan().is_split(), "{linker:?}");
        assert_eq!(
            tests::kernel_shapes(shared.bytes()),
            tests::kernel_shapes(one.bytes()),
            "{linker:?}"
        );
        seen.push(shared.into_bytes());
    }
    assert!(seen[1..].iter().all(|cubin| *cubin != seen[0]));
}

#[test]
fn one_kernel_or_a_missing_ptxas_stays_one_link() {
    let (release, scratch) = (need!(release("13.0")), Scratch::new());
    let without_ptxas = Toolchain::new(&scratch.toolkit_with(&release.nvjitlink()));
    let many = linker(&release).input(need!(heavy_kernels("stateless", &["-dlto"])));
    let large =
        "__global__ void k(double* v) { *v = pow(v[1], tan(*v)) + lgamma(v[2]) + j0(v[3]); }";
    for linker in [
        linker(&release).inputs(need!(answer_lto_ir())),
        linker(&release).input(need!(compile_cuda("large.cu", large, &["-dlto"]))),
        many.clone().toolchain(&without_ptxas),
        many.child_processes(false),
    ] {
        let (linked, reports) = observed(linker, |linker| linker.link().unwrap());
        assert_eq!(
            (reports[0].total, linked.plan().is_split(), linked.plan().ptxas()),
            (1, false, None)
        );
    }
}

#[test]
fn faults_and_device_launches_are_left_to_the_one_link() {
    let release = need!(release("13.0"));
    let many = linker(&release).input(need!(heavy_kernels("stateless", &["-dlto"])));
    for (source, words) in [
        ("extern __device__ int gone; __global__ void k(int* v) { *v = gone; }", "`gone`"),
        (
            "extern \"C\" __device__ int lost(); __global__ void k(int* v) { *v = lost(); }",
            "`lost`",
        ),
    ] {
        let more = need!(compile_cuda("more.cu", source, &["-dlto"]));
        refused(many.clone().input(more).link(), ErrorKind::UndefinedSymbol, &[words]);
    }
    let launching = linker(&release).input(need!(heavy_kernels("launching", &["-dlto"])));
    assert!(kernel_names(&launching.link().unwrap()).contains(&"child"));
}

/// Two kernels that each start with one of `heads`, and are each worth a share.
fn two_shares(top: &str, heads: [&str; 2]) -> Option<cuda_link::Input> {
    let work = "for (int i = 0; i < n; i++) v = v * v + p[i];".repeat(12);
    let kernel = |(name, head)| {
        format!("__global__ void {name}(int* p, int n) {{ int v = n; {head}; {work} *p = v; }}\n")
    };
    let kernels = String::from_iter(["a", "b"].into_iter().zip(heads).map(kernel));
    compile_cuda("two.cu", &format!("{top}\n{kernels}"), &["-dlto"])
}

#[test]
fn arrays_of_dynamic_shared_memory_lie_where_the_one_link_puts_them() {
    let top = "extern __shared__ __align__(1024) char wide[]; extern __shared__ int narrow[];";
    let both = "__shared__ char own[3]; own[n] = 1; v += wide[n] + narrow[*p] + own[*p]";
    let one = "__shared__ char own[3]; own[n] = 1; v += narrow[n] + own[*p]; for (int i = 0; i < n; i++) v = v * v / p[i]";
    for heads in [[both, one], [one, both]] {
        let (release, ir) = need!(release("13.0").zip(two_shares(top, heads)));
        let base = linker(&release).input(ir);
        let (shared, one) = (base.link().unwrap(), base.split(false).link().unwrap());
        let code = |cubin| {
            Vec::from_iter(tests::kernel_images(cubin).into_values().map(|image| image.code))
        };
        assert!(shared.plan().is_split() && code(shared.bytes()) == code(one.bytes()));
    }
}

#[test]
fn variables_without_names_stay_apart() {
    let release = need!(release("13.0"));
    let head = String::from_utf8(tests::sample("unpinned-kernel.ll").bytes().into()).unwrap();
    let mut ir = String::from_iter(
        head.lines().filter(|line| line.starts_with("target")).map(|line| format!("{line}\n")),
    );
    for n in 0..2 {
        let step = |at: usize| {
            format!("%v{} = mul i32 %v{at}, %v{at}\nstore volatile i32 %v{at}, i32* %p\n", at + 1)
        };
        ir += &format!(
            "@{n} = private addrspace(1) constant [2 x i32] [i32 {n}1, i32 {n}2]
            define void @k{n}(i32* %p, i32 %i) {{
            %at = getelementptr [2 x i32], [2 x i32] addrspace(1)* @{n}, i32 0, i32 %i
            %v0 = load i32, i32 addrspace(1)* %at
            {}ret void }}
            !{n} = !{{void (i32*, i32)* @k{n}, !\"kernel\", i32 1}}\n",
            String::from_iter((0..400).map(step))
        );
    }
    ir += "!nvvm.annotations = !{!0, !1}\n!nvvmir.version = !{!2}\n!2 = !{i32 2, i32 0}\n";
    let linked =
        linker(&release).input(cuda_link::Input::new("two.ll", ir)).lto(true).link().unwrap();
    let data = tests::code_and_data(linked.bytes()).remove(".nv.global.init").unwrap().1;
    let mut numbers = Vec::from_iter(data.into_iter().filter(|&byte| byte != 0));
    numbers.sort_unstable();
    assert_eq!((linked.plan().is_split(), numbers), (true, vec![1, 2, 11, 12]));
}

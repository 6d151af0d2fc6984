//! The flags of nvcc's steps that we understand. With any other, the command is left to nvcc.
//!
//! A flag is here if its effect ends up in the step's outputs or its log, and it names no file
//! that we don't see. Each table has names without their dashes, and a `:` after those whose value
//! is the next word.

use super::tool::Tool;

/// For `cudafe++` and `cicc`.
const FRONT_END: &str = "allow_managed brief_diagnostics c++03 c++11 c++14 c++17 c++20 c++23 \
    clang clang_version context_limit debug_mode device-c device-hidden-visibility diag_error: \
    diag_remark: diag_suppress: diag_warn: diag_warning: display_error_number extended-lambda \
    frandom-seed: gen_c_file_name: gen_module_id_file gnu_version host-stub-linkage-explicit \
    keep-device-functions m64 module_id_file_name: no_exceptions no_host_device_initializer_list \
    no_host_device_move_forward orig_src_file_name: orig_src_path_name: parse_templates \
    partial-link pending_instantiations promote_warnings relaxed_constexpr simt-only \
    static-host-stub stub_file_name: unicode_source_kind unsigned_chars unsigned_wchar_t w \
    arm arm_cross_compiler";

/// For `cicc`. With these, a kernel's code does not depend on the other kernels.
const BY_KERNEL: &str = "arch: extra-device-vectorization fast-math fmad ftz gen_device_file_name: \
    gen_div_approx_ftz generate-line-info include_file_name: jump-table-density \
    kernel-params-are-restrict maxreg: no-version-ident o: prec_div prec_sqrt tused";

/// For `cicc` too. With these it compiles the file as one.
const WHOLE_FILE: &str = "emit-optix-ir g gen-opt-lto inline-info lto no-device-int128 O0 O1 O2 O3 \
    Ofast-compile olto: split-compile: debug_mode device-c keep-device-functions partial-link \
    c++03 c++11";

/// For `ptxas`. With these, more threads give the same code.
const IN_THREADS: &str = "allow-expensive-optimizations: arch def-load-cache def-store-cache \
    device-stack-protector disable-optimizer-constants disable-warnings dlcm dscm flcm fmad: \
    force-load-cache force-store-cache fscm generate-line-info lineinfo m64 maxrregcount: \
    minnctapersm: o: O0 O1 O2 O3 opt-level: register-usage-level: regUsageLevel: \
    suppress-stack-size-warning v verbose w warn-double-usage warn-lmem-usage \
    warn-on-double-precision-use warn-on-local-memory-usage warn-on-spills warn-spills \
    warning-as-error Werror";

/// For `ptxas` too.
const IN_ONE_THREAD: &str = "astoolspatch c compile-only dont-merge-basicblocks e: entry: ewp g \
    Ofast-compile return-at-end sanitize split-compile:";

const FATBINARY: &str = "64 cicc-cmdline cmdline compress compress-all compress-mode create \
    device-c embedded-fatbin g ident image3 link";

const HOST: &str = "ansi c D: E gcc-toolchain I: idirafter: imacros: include: iquote: isysroot: \
    isystem: nostdinc nostdinc++ o: param: pedantic pedantic-errors pg pipe pthread rdynamic \
    shared std stdlib sysroot: target: U: w x:";

/// How the host's other flags may start. `-f` is here only for those without a value.
const HOST_FAMILIES: &str = "D I isystem L l O U W g m fabi-version= fcf-protection= fconstexpr- \
    fdebug-prefix-map= fdiagnostics-color ffile-prefix-map= ffp-contract= fmacro-prefix-map= \
    fmax-errors= ferror-limit= fmessage-length= fno- fopenmp= frandom-seed= fsanitize= ftemplate- \
    ftls-model= fvisibility=";

/// How those of the families start that read or write some other file, or change what a step is.
const HOST_EXCEPTIONS: &str = "Wa, Wp, gsplit-dwarf gen- mllvm fauto-profile fbranch-probabilities \
    fcallgraph fcompare-debug fcoverage fcs-profile fdeps fdirectives-only fdump fembed flto \
    fmem-report fmodule fopt-info fpch fplugin fpreprocessed fprofile fsave fstack-usage \
    fsyntax-only ftest-coverage ftime";

/// Whether the table has the flag, and if so whether its value is the next word.
fn look_up(table: &str, flag: &str) -> Option<bool> {
    let flag = flag.trim_start_matches('-');
    let name = flag.split('=').next()?;
    let entry = table.split_whitespace().find(|entry| entry.trim_end_matches(':') == name)?;
    Some(entry.ends_with(':') && name == flag)
}

fn is_in_host_family(flag: &str) -> bool {
    let flag = &flag[1..];
    if ["Wp,-D", "Wp,-U"]
        .iter()
        .any(|start| flag.strip_prefix(start).is_some_and(|name| !name.contains(',')))
        || flag == "Wa,--noexecstack"
    {
        return true;
    }
    let starts = |table: &str| table.split_whitespace().any(|start| flag.starts_with(start));
    (starts(HOST_FAMILIES) || flag.starts_with('f') && !flag.contains('='))
        && !starts(HOST_EXCEPTIONS)
}

/// The words that are neither flags nor their values, or else the first flag that is unknown.
pub(crate) fn operands(tool: Tool, words: &[String]) -> Result<Vec<&String>, &String> {
    let tables: &[&str] = match tool {
        Tool::Cudafe => &[FRONT_END],
        Tool::Cicc => &[FRONT_END, BY_KERNEL, WHOLE_FILE],
        Tool::Ptxas => &[IN_THREADS, IN_ONE_THREAD],
        Tool::Fatbinary => &[FATBINARY],
        _ => &[HOST],
    };
    let (mut words, mut operands) = (words.iter().skip(1), Vec::new());
    while let Some(word) = words.next() {
        match tables.iter().find_map(|table| look_up(table, word)) {
            _ if !word.starts_with('-') => operands.push(word),
            Some(true) => drop(words.next()),
            Some(false) => {}
            None if tables == [HOST] && is_in_host_family(word) => {}
            None => return Err(word),
        }
    }
    Ok(operands)
}

/// The flag that keeps a step of `cicc` or `ptxas` from being spread over cores, if it has one.
pub(crate) fn against_spreading(tool: Tool, words: &[String]) -> Option<&String> {
    let table = if tool == Tool::Cicc { WHOLE_FILE } else { IN_ONE_THREAD };
    words.iter().find(|word| word.starts_with('-') && look_up(table, word).is_some())
}

#[test]
fn a_host_flag_that_involves_another_file_is_unknown() {
    let is_known = |flag: &str| operands(Tool::Host, &["gcc".into(), flag.into()]).is_ok();
    let known = ["-fPIC", "-O3", "-Wall", "-march=native", "-fvisibility=hidden", "-g3", "-DA=1"];
    assert!(known.into_iter().all(is_known));
    let unknown = ["-gsplit-dwarf", "--coverage", "-fprofile-use", "-Wp,-MD,x", "-MD", "-specs=x"];
    assert!(!unknown.into_iter().chain(["-fplugin=x", "-flto", "-save-temps", "-P"]).any(is_known));
}

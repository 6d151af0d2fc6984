//! `cargo xtask nvml-coverage`: which NVML functions have a safe form, and what it is called.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;

use crate::shell;

const PAGE: &str = "docs/nvml-coverage.md";
const NAMES_PAGE: &str = "docs/nvml-names.md";

/// Every function that nvml-wrapper 0.13 calls.
const WRAPPED: &str = include_str!("nvml_wrapper_functions.txt");

/// Why each of those has no safe form here.
const LEFT_OUT: [(&str, &str); 3] = [
    ("nvmlDeviceGetPowerState", "A deprecated name for what `Device::performance_state` reads."),
    (
        "nvmlDeviceGetDetailedEccErrors",
        "Deprecated, and gives 0 for a counter that the GPU lacks. `Device::ecc_errors_in` reads \
         the same counters.",
    ),
    (
        "nvmlDeviceFreezeNvLinkUtilizationCounter nvmlDeviceGetNvLinkUtilizationControl \
         nvmlDeviceGetNvLinkUtilizationCounter nvmlDeviceResetNvLinkUtilizationCounter \
         nvmlDeviceSetNvLinkUtilizationControl",
        "Deprecated counters that have to be set up first, which NVIDIA no longer supports. \
         `NvLink::traffic` reads their successors.",
    ),
];

/// All that a monitor builds: no linker, hasher or argument parser.
const MONITOR_CRATES: &str = "cfg-if cuda-dyn cuda-link cudart-sys libc libloading memchr monitor \
    nvidia-ml-sys object once_cell proc-macro2 quote syn thiserror thiserror-impl unicode-ident windows-link";

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Write nothing, and fail if the committed list is stale
    #[arg(long)]
    check: bool,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    if args.check {
        return check();
    }
    fs::write(shell::root().join(PAGE), Coverage::read()?.page()?)?;
    eprintln!("Wrote {PAGE}");
    Ok(())
}

/// Lists the functions with no safe form. Fails if the docs have drifted from the code, or if
/// `system` does not build alone with few dependencies.
pub(crate) fn check() -> Result<()> {
    let coverage = Coverage::read()?;
    ensure!(
        read(PAGE)? == coverage.page()?,
        "{PAGE} is out of date: run `cargo xtask nvml-coverage` and commit the result"
    );
    coverage.check_names(&read(NAMES_PAGE)?)?;
    check_system_alone()?;
    let lacking = coverage.lacking();
    eprintln!("{} NVML functions have no safe form: {}", lacking.len(), lacking.join(" "));
    Ok(())
}

fn check_system_alone() -> Result<()> {
    let tree = shell::output(&mut shell::cargo("tree -p monitor -e no-dev --prefix none"))?;
    let crates: BTreeSet<_> = tree.lines().filter_map(|line| line.split(' ').next()).collect();
    let extra: Vec<_> = crates.difference(&MONITOR_CRATES.split(' ').collect()).copied().collect();
    ensure!(extra.is_empty(), "the `system` feature alone now builds {}", extra.join(", "));
    shell::run(&mut shell::cargo("check --quiet -p monitor"))
}

fn read(name: &str) -> Result<String> {
    let text = fs::read_to_string(shell::root().join(name)).context(name.to_owned())?;
    // Git may check files out with CRLF.
    Ok(text.replace("\r\n", "\n"))
}

#[derive(Default)]
struct Coverage {
    /// Every function in `nvml-sys`.
    functions: BTreeSet<String>,
    /// The functions that `system` names in its code.
    called: BTreeSet<String>,
    /// Each public method, as `Type::name`, and the families that it has a `doc(alias)` for.
    methods: BTreeMap<String, Vec<String>>,
}

impl Coverage {
    fn read() -> Result<Self> {
        let bindings = read("nvml-sys/src/generated.rs")?;
        let declared = bindings.lines().filter_map(|line| line.trim().strip_prefix("fn "));
        let names = declared.filter_map(|rest| rest.split('(').next());
        let functions = names.filter(|name| name.starts_with("nvml")).map(Into::into).collect();
        let mut coverage = Self { functions, ..Self::default() };
        coverage.note_folder(&shell::root().join("cuda-link/src/system"))?;
        Ok(coverage)
    }

    fn note_folder(&mut self, folder: &Path) -> Result<()> {
        for entry in fs::read_dir(folder)? {
            let path = entry?.path();
            if path.is_dir() {
                self.note_folder(&path)?;
                continue;
            }
            let file = syn::parse_file(&fs::read_to_string(path)?)?;
            self.note_calls(file.to_token_stream());
            for item in &file.items {
                if let syn::Item::Impl(block) = item {
                    self.note_methods(block);
                }
            }
        }
        Ok(())
    }

    fn note_calls(&mut self, code: TokenStream) {
        for token in code {
            match token {
                TokenTree::Group(group) => self.note_calls(group.stream()),
                TokenTree::Ident(name) => {
                    self.called.extend(self.functions.get(&name.to_string()).cloned())
                }
                _ => {}
            }
        }
    }

    fn note_methods(&mut self, block: &syn::ItemImpl) {
        let owner = block.self_ty.to_token_stream().to_string();
        for item in &block.items {
            match item {
                syn::ImplItem::Fn(method) if matches!(method.vis, syn::Visibility::Public(_)) => {
                    let lists = method
                        .attrs
                        .iter()
                        .filter_map(|attribute| attribute.meta.require_list().ok());
                    let text: String = lists.map(|list| list.tokens.to_string()).collect();
                    self.methods.insert(format!("{owner}::{}", method.sig.ident), aliases(&text));
                }
                syn::ImplItem::Macro(table) => self.note_table(&owner, table.mac.tokens.clone()),
                _ => {}
            }
        }
    }

    /// Notes the rows of `getters!` or `setters!`. Each has its attributes, then `fn` and its name.
    fn note_table(&mut self, owner: &str, rows: TokenStream) {
        let (mut tokens, mut row_aliases) = (rows.into_iter(), Vec::new());
        while let Some(token) = tokens.next() {
            match token {
                TokenTree::Group(group) => row_aliases.extend(aliases(&group.to_string())),
                TokenTree::Ident(word) if word == "fn" => {
                    let name = tokens.next().map(|name| format!("{owner}::{name}"));
                    self.methods.extend(name.zip(Some(std::mem::take(&mut row_aliases))));
                }
                _ => {}
            }
        }
    }

    fn lacking(&self) -> Vec<&str> {
        self.functions.difference(&self.called).map(String::as_str).collect()
    }

    fn page(&self) -> Result<String> {
        let mut rows = BTreeMap::<&str, (Vec<String>, Vec<String>)>::new();
        for function in &self.called {
            let suffix = &function[family(function).len()..];
            let form = if suffix.is_empty() { "first".into() } else { format!("`{suffix}`") };
            rows.entry(family(function)).or_default().0.push(form);
        }
        for (method, aliases) in &self.methods {
            for alias in aliases {
                let row = rows.get_mut(alias.as_str());
                let row = row.with_context(|| {
                    format!("{method} has an alias for {alias}, which is not called")
                })?;
                row.1.push(format!("`{method}`"));
            }
        }
        let (called, all) = (self.called.len(), self.functions.len());
        let mut page = format!(
            "# NVML's functions and their safe forms\n\n\
             `cargo xtask nvml-coverage` writes this page from the code. `cuda_link::system` calls \
             {called} of\nNVML's {all} functions. pynvml has the same names as C.\n\n\
             | C and pynvml | Forms called | `cuda_link::system` |\n|---|---|---|\n"
        );
        for (family, (forms, methods)) in rows {
            ensure!(!methods.is_empty(), "{family} is called, but no method has its doc(alias)");
            page += &format!("| `{family}` | {} | {} |\n", forms.join(", "), methods.join(", "));
        }
        page += &self.beside_nvml_wrapper()?;
        page += "\n## No safe form yet\n\nCall these through `nvidia-ml-sys`, with `Device::as_raw`.\n\n```text\n";
        Ok(page + &self.lacking().join("\n") + "\n```\n")
    }

    /// Fails for a function that nvml-wrapper calls and we don't, unless a reason is given.
    fn beside_nvml_wrapper(&self) -> Result<String> {
        let wrapped: BTreeSet<_> = WRAPPED.split_whitespace().collect();
        let mut lacking: BTreeSet<_> =
            wrapped.iter().copied().filter(|&name| !self.called.contains(name)).collect();
        let (all, shared) = (wrapped.len(), wrapped.len() - lacking.len());
        let mut section = format!(
            "\n## Beside nvml-wrapper\n\nnvml-wrapper 0.13 calls {all} functions, and \
             `cuda_link::system` calls {shared} of them. These are the rest.\n\n\
             | Function | Why it is left out |\n|---|---|\n"
        );
        for (functions, reason) in LEFT_OUT {
            for function in functions.split(' ') {
                ensure!(
                    lacking.remove(function),
                    "{function} needs no reason: drop it from LEFT_OUT"
                );
                section += &format!("| `{function}` | {reason} |\n");
            }
        }
        ensure!(
            lacking.is_empty(),
            "nvml-wrapper calls {lacking:?}: give each a safe form, or a reason in LEFT_OUT"
        );
        Ok(section)
    }

    /// The last column of each row must name methods that exist. One without a type is `Device`'s.
    fn check_names(&self, page: &str) -> Result<()> {
        let cells = page.lines().filter_map(|row| row.strip_suffix('|')?.rsplit('|').next());
        for quoted in cells.flat_map(|cell| cell.split('`').skip(1).step_by(2)) {
            let name = quoted.split(['(', '.']).next().unwrap_or(quoted);
            let name = if name.contains("::") { name.into() } else { format!("Device::{name}") };
            ensure!(self.methods.contains_key(&name), "{NAMES_PAGE} names {name}, which is gone");
        }
        Ok(())
    }
}

/// The names of NVML's functions that are quoted in an attribute.
fn aliases(attribute: &str) -> Vec<String> {
    attribute.split('"').filter(|part| part.starts_with("nvml")).map(Into::into).collect()
}

/// A function's name without the `_v2` or `V` that marks a later form.
fn family(function: &str) -> &str {
    function.split("_v").next().unwrap_or(function).trim_end_matches('V')
}

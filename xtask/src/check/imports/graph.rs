//! Which file of a crate names something that another defines, through any re-exports.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::{fmt, fs};

use anyhow::{Context, Result};
use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::{Item, UseTree, Visibility};

/// A module, or what a piece of code names, as in `["link", "plan"]`.
type Segments = Vec<String>;

pub(super) struct Import {
    pub(super) from: Segments,
    pub(super) to: Segments,
    file: PathBuf,
    path: Segments,
}

impl fmt::Display for Import {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} imports {}", self.file.display(), self.path.join("::"))
    }
}

#[derive(Default)]
struct File {
    path: PathBuf,
    /// What each name that `use` brings in stands for. A glob is `*`.
    aliases: HashMap<String, Segments>,
    named: Vec<Segments>,
}

struct Crate(HashMap<Segments, File>);

pub(super) fn imports(source: &Path) -> Result<Vec<Import>> {
    let mut all = Crate(HashMap::new());
    all.read(source, "lib.rs".into(), Vec::new())?;
    let named =
        all.0.iter().flat_map(|(from, file)| file.named.iter().map(move |path| (from, file, path)));
    let imports = named.filter_map(|(from, file, path)| {
        let to = all.resolve(from, path).filter(|to| to != from)?;
        Some(Import { from: from.clone(), to, file: file.path.clone(), path: path.clone() })
    });
    Ok(imports.collect())
}

impl Crate {
    fn read(&mut self, source: &Path, path: PathBuf, module: Segments) -> Result<()> {
        let text =
            fs::read_to_string(source.join(&path)).with_context(|| path.display().to_string())?;
        let mut file = File { path, ..File::default() };
        let (mut code, mut offered) = (TokenStream::new(), Vec::new());
        for item in syn::parse_file(&text)?.items {
            match item {
                Item::Mod(child) if attributes(&child).contains("test") => {}
                Item::Mod(child) if child.content.is_none() => {
                    let name = child.ident.to_string();
                    let attributes = attributes(&child);
                    let own = attributes
                        .split_once("path = \"")
                        .and_then(|(_, rest)| rest.split('"').next());
                    let names = own
                        .map(String::from)
                        .into_iter()
                        .chain([format!("{name}.rs"), format!("{name}/mod.rs")]);
                    let found = names
                        .map(|name| file.path.with_file_name(name))
                        .find(|path| source.join(path).exists());
                    self.read(
                        source,
                        found.context("a module has no file")?,
                        [&module[..], &[name]].concat(),
                    )?;
                }
                Item::Use(item) => {
                    for (alias, path) in flatten(&item.tree, Vec::new()) {
                        match item.vis {
                            Visibility::Public(_) => offered.push((alias.clone(), path.clone())),
                            _ => file.named.push(path.clone()),
                        }
                        file.aliases.insert(alias, path);
                    }
                }
                item => item.to_tokens(&mut code),
            }
        }
        let mut paths = Vec::new();
        paths_in(code, &mut paths);
        // Giving something a public path is no import, unless the file uses it too.
        offered.retain(|(alias, _)| paths.iter().any(|path| path[0] == *alias));
        file.named.extend(offered.into_iter().map(|(_, path)| path));
        file.named.extend(paths.into_iter().filter(|path| path.len() > 1));
        self.0.insert(module, file);
        Ok(())
    }

    /// The module that defines what `path` names in `from`, if that is in this crate.
    fn resolve(&self, from: &Segments, path: &[String]) -> Option<Segments> {
        let mut module = from.clone();
        for (index, segment) in path.iter().enumerate() {
            let child = [&module[..], std::slice::from_ref(segment)].concat();
            match segment.as_str() {
                "crate" => module.clear(),
                "super" => drop(module.pop()),
                "self" | "*" => {}
                _ if self.0.contains_key(&child) => module = child,
                _ => {
                    let aliases = &self.0[&module].aliases;
                    let through_glob =
                        || aliases.get("*").filter(|_| module.is_empty() && index > 0);
                    return match aliases.get(segment).or_else(through_glob) {
                        Some(target) if target[0] == *segment => None,
                        Some(target) => {
                            self.resolve(&module, &[target, &path[index + 1..]].concat())
                        }
                        None => (index > 0).then_some(module),
                    };
                }
            }
        }
        Some(module)
    }
}

fn attributes(module: &syn::ItemMod) -> String {
    let code = module.attrs.iter().filter(|attribute| !attribute.path().is_ident("doc"));
    code.map(|attribute| attribute.to_token_stream().to_string()).collect()
}

/// Each name that a `use` brings in, and its path.
fn flatten(tree: &UseTree, before: Segments) -> Vec<(String, Segments)> {
    let then = |name: String| [&before[..], &[name]].concat();
    match tree {
        UseTree::Path(path) => flatten(&path.tree, then(path.ident.to_string())),
        UseTree::Name(name) if name.ident == "self" => {
            vec![(before.last().cloned().unwrap_or_default(), before)]
        }
        UseTree::Name(name) => vec![(name.ident.to_string(), then(name.ident.to_string()))],
        UseTree::Rename(rename) => {
            vec![(rename.rename.to_string(), then(rename.ident.to_string()))]
        }
        UseTree::Glob(_) => vec![("*".into(), then("*".into()))],
        UseTree::Group(group) => {
            group.items.iter().flat_map(|item| flatten(item, before.clone())).collect()
        }
    }
}

/// Each run of names with `::` between them. Tokens show those in macros too.
fn paths_in(code: TokenStream, paths: &mut Vec<Segments>) {
    let (mut colons, mut is_open) = (0, false);
    for token in code {
        match (&token, paths.last_mut()) {
            (TokenTree::Punct(mark), _) if mark.as_char() == ':' => {
                colons += 1;
                continue;
            }
            (TokenTree::Ident(name), Some(path)) if is_open && colons == 2 => {
                path.push(name.to_string())
            }
            (TokenTree::Ident(name), _) => paths.push(vec![name.to_string()]),
            (TokenTree::Group(group), _) => paths_in(group.stream(), paths),
            _ => {}
        }
        (colons, is_open) = (0, matches!(token, TokenTree::Ident(_)));
    }
}

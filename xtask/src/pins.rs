//! `cargo xtask pin`: the wheel versions that stand for each CUDA release, and the table of their
//! hashes that `cuda-link install` has.

use std::collections::HashMap;

use anyhow::{Context, Result, ensure};
use cuda_link::install::Index;

use crate::shell;

/// NVIDIA numbers each part on its own. A version stands for each name after it. The libraries are
/// those that NVIDIA's package `cuda-toolkit` names for the release. nvFatbin came with 12.4, and
/// packs the code of earlier releases too. nvcc 13.5.79 is yanked, and not every index has its reissue.
/// CCCL's wheels before 12.6 are yanked as broken, and that of 12.6 serves their releases.
#[rustfmt::skip]
const RELEASES: [(&str, &str); 15] = [
    ("12.0", "12.0.140 nvjitlink nvcc nvrtc 12.6.77 cccl 12.0.146 runtime 12.4.127 nvfatbin 12.0.2.224 cublas 11.0.1.95 cufft 10.3.1.124 curand 11.4.3.1 cusolver 12.0.1.140 cusparse"),
    ("12.1", "12.1.105 nvjitlink nvcc nvrtc runtime 12.6.77 cccl 12.4.127 nvfatbin 12.1.3.1 cublas 11.0.2.54 cufft 10.3.2.106 curand 11.4.5.107 cusolver 12.1.0.106 cusparse"),
    ("12.2", "12.2.140 nvjitlink nvcc nvrtc runtime 12.6.77 cccl 12.4.127 nvfatbin 12.2.5.6 cublas 11.0.8.103 cufft 10.3.3.141 curand 11.5.2.141 cusolver 12.1.2.141 cusparse"),
    ("12.3", "12.3.101 nvjitlink runtime 12.6.77 cccl 12.3.107 nvcc nvrtc 12.4.127 nvfatbin 12.3.4.1 cublas 11.0.12.1 cufft 10.3.4.107 curand 11.5.4.101 cusolver 12.2.0.103 cusparse"),
    ("12.4", "12.4.127 nvjitlink nvrtc runtime nvfatbin 12.6.77 cccl 12.4.131 nvcc 12.4.5.8 cublas 11.2.1.3 cufft 10.3.5.147 curand 11.6.1.9 cusolver 12.3.1.170 cusparse"),
    ("12.5", "12.5.82 nvjitlink nvcc nvrtc runtime nvfatbin 12.6.77 cccl 12.5.2.13 cublas 11.2.3.18 cufft 10.3.6.39 curand 11.6.2.40 cusolver 12.4.1.24 cusparse"),
    ("12.6", "12.6.85 nvjitlink nvcc nvrtc 12.6.77 runtime cccl nvfatbin 12.6.4.1 cublas 11.3.0.4 cufft 10.3.7.77 curand 11.7.1.2 cusolver 12.5.4.2 cusparse"),
    ("12.8", "12.8.93 nvjitlink nvcc nvrtc 12.8.90 runtime cccl nvfatbin 12.8.4.1 cublas 11.3.3.83 cufft 10.3.9.90 curand 11.7.3.90 cusolver 12.5.8.93 cusparse"),
    ("12.9", "12.9.86 nvjitlink nvcc nvrtc 12.9.79 runtime 12.9.27 cccl 12.9.82 nvfatbin 12.9.1.4 cublas 11.4.1.4 cufft 10.3.10.19 curand 11.7.5.82 cusolver 12.5.10.65 cusparse"),
    ("13.0", "13.0.88 nvjitlink nvcc nvrtc nvvm crt 13.0.96 runtime 13.0.85 cccl nvfatbin 13.1.0.3 cublas 12.0.0.61 cufft 10.4.0.35 curand 12.0.4.66 cusolver 12.6.3.3 cusparse"),
    ("13.1", "13.1.115 nvjitlink nvcc nvrtc nvvm crt cccl nvfatbin 13.1.80 runtime tileiras 13.2.1.1 cublas 12.1.0.78 cufft 10.4.1.81 curand 12.0.9.81 cusolver 12.7.3.1 cusparse"),
    ("13.2", "13.2.86 nvjitlink nvcc nvrtc nvvm crt runtime cccl nvfatbin tileiras 13.4.1.3 cublas 12.2.0.57 cufft 10.4.2.66 curand 12.2.0.11 cusolver 12.7.10.12 cusparse"),
    ("13.3", "13.3.33 nvjitlink nvcc nvrtc nvvm crt 13.3.29 runtime nvfatbin 13.3.3.3.1 cccl 13.3.36 tileiras 13.5.1.27 cublas 12.3.0.29 cufft 10.4.3.29 curand 12.2.2.18 cusolver 12.8.1.7 cusparse"),
    ("13.4", "13.4.92 nvjitlink nvcc nvrtc nvvm crt runtime nvfatbin tileiras 13.3.4.3.1 cccl 13.8.0.4 cublas 12.4.0.43 cufft 10.4.4.72 curand 12.3.5.3 cusolver 12.8.6.72 cusparse"),
    ("13.5", "13.5.79 nvjitlink nvrtc nvvm crt tileiras nvml-dev 13.5.37 nvcc 13.5.76 runtime nvfatbin cuobjdump 13.3.5.0.6 cccl 3.4.5 nvshmem 13.11.0.59 cublas 12.5.0.65 cufft 10.4.5.76 curand 12.4.2.4 cusolver 12.9.8.2 cusparse"),
];

const PLATFORMS: [&str; 3] = ["_x86_64.whl", "_aarch64.whl", "-win_amd64.whl"];

fn package(part: &str, release: &str) -> String {
    let has_cuda =
        ["cccl", "crt", "cuobjdump", "nvcc", "nvrtc", "runtime", "tileiras"].contains(&part);
    let ending = match part {
        _ if release.starts_with("12.") => "-cu12",
        "nvshmem" => "-cu13",
        _ => "",
    };
    format!("nvidia-{}{part}{ending}", if has_cuda { "cuda-" } else { "" })
}

pub(crate) fn run() -> Result<()> {
    let (index, mut pages, mut table) = (Index::from_variables()?, HashMap::new(), Vec::new());
    for (release, words) in RELEASES {
        let (mut version, mut rows) = ("", Vec::new());
        for word in words.split(' ') {
            if word.starts_with(|first: char| first.is_ascii_digit()) {
                version = word;
                continue;
            }
            let package = package(word, release);
            if !pages.contains_key(&package) {
                pages.insert(package.clone(), index.files(&package)?);
            }
            let files =
                pages[&package].iter().filter(|(name, _)| name.contains(&format!("-{version}-")));
            let files =
                PLATFORMS.map(|end| files.clone().filter(|(name, _)| name.ends_with(end)).max());
            ensure!(files[0].is_some(), "the index lacks {package} {version}");
            for (name, url) in files.into_iter().flatten() {
                let (_, hash) = url.split_once("#sha256=").context("the index tells no hash")?;
                rows.push(format!("{release} {word} {name} {hash}\n"));
            }
        }
        rows.sort();
        table.extend(rows);
    }
    let text = format!("# Written by `cargo xtask pin`.\n{}", table.concat());
    Ok(std::fs::write(shell::root().join("cuda-link/src/install/wheels.lock"), text)?)
}

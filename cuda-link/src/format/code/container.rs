//! Finding the modules of an input, through archives, host objects and fatbins.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use object::read::archive::ArchiveFile;
use object::{Object, ObjectSection};

use super::{
    Code, Image, InputKind, NameBudget, Signature, Symbol, clean_text, damaged, fatbin, offloading,
    read, slice, sniff,
};
use crate::{Error, Input, Limits, Result};

// Where nvcc puts fatbins, with and without `-rdc`.
const RELOCATABLE_SECTION: &[u8] = b"__nv_relfatbin";
const WHOLE_PROGRAM_SECTION: &[u8] = b".nv_fatbin";
/// Longer member names are cut, since every module keeps a copy.
const LONGEST_NAME: usize = 512;

/// An input that was checked and taken apart. Cheap to clone.
#[derive(Clone, Debug)]
pub(crate) struct Parsed {
    /// The input, with its text cleaned.
    pub(crate) input: Input,
    pub(crate) units: Arc<[TranslationUnit]>,
    pub(super) members: Arc<[String]>,
}

/// The compiled code of one source file. It may come as several images, such as PTX and a cubin
/// for each architecture, of which a link uses one.
#[derive(Clone, Debug)]
pub(crate) struct TranslationUnit {
    /// The name of the archive member that holds it.
    pub(crate) member: Option<String>,
    /// This is never an archive, and is an object only where that holds images outside a fatbin.
    pub(crate) kind: InputKind,
    /// Where its bytes are in the input.
    pub(crate) range: Range<usize>,
    /// What to use in place of its bytes, if they are text that needed cleaning.
    pub(crate) cleaned: Option<Arc<[u8]>>,
    /// Whether it comes from an object that was compiled without `-rdc`.
    pub(crate) is_whole_program: bool,
    pub(crate) images: Vec<Image>,
}

impl Parsed {
    /// This LTO-IR, known to define and use `symbols`, with these `signatures`.
    pub(crate) fn with_symbols(
        self,
        symbols: Vec<Symbol>,
        signatures: HashMap<String, Signature>,
    ) -> Self {
        let [unit] = &*self.units else { return self };
        let Some(Ok(code)) = unit.images.first().map(Image::code) else { return self };
        let code =
            Code { symbols: Some(symbols.into()), signatures: signatures.into(), ..code.clone() };
        let unit = TranslationUnit { images: vec![Image::bare(unit.kind, code)], ..unit.clone() };
        Self { units: [unit].into(), ..self }
    }
}

impl TranslationUnit {
    /// Its name for messages, such as `libm.a(sin.o)`.
    pub(crate) fn name(&self, input: &str) -> String {
        full_name(input, self.member.as_deref())
    }
}

fn full_name(input: &str, member: Option<&str>) -> String {
    member.map_or_else(|| input.to_owned(), |member| format!("{input}({member})"))
}

/// Checks an input and lists its units. The result holds for every architecture.
pub(crate) fn parse(input: &Input, limits: &Limits) -> Result<Parsed> {
    limits.check_size(input.name(), input.bytes().len() as u64)?;
    let input = input.cleaned()?;
    let (name, bytes) = (input.name(), input.bytes());
    if bytes.is_empty() {
        return Err(Error::bad_input("the input is empty").with_input(name));
    }
    let mut walk = Walk {
        limits,
        pending: vec![Found { bytes, offset: 0, depth: 0, member: None }],
        units: Vec::new(),
        members: Vec::new(),
        decompressed_size: 0,
    };
    // This uses a list and not recursion, so that no nesting limit can overflow the stack.
    while let Some(found) = walk.pending.pop() {
        let name = || full_name(name, found.member.as_deref());
        walk.visit(&found).map_err(|error| error.with_input(name()))?;
    }
    let (units, members) = (walk.units.into(), walk.members.into());
    Ok(Parsed { input, units, members })
}

/// The input, or a member of an archive in it.
struct Found<'a> {
    bytes: &'a [u8],
    offset: usize,
    depth: usize,
    member: Option<String>,
}

impl Found<'_> {
    /// A unit of these `images`, which take up `range` of the input.
    fn unit(&self, kind: InputKind, range: Range<usize>, images: Vec<Image>) -> TranslationUnit {
        let member = self.member.clone();
        TranslationUnit { member, kind, range, cleaned: None, is_whole_program: false, images }
    }
}

struct Walk<'a> {
    limits: &'a Limits,
    pending: Vec<Found<'a>>,
    units: Vec<TranslationUnit>,
    members: Vec<String>,
    decompressed_size: u64,
}

impl<'a> Walk<'a> {
    fn visit(&mut self, found: &Found<'a>) -> Result<()> {
        let kind = sniff(found.bytes);
        if matches!(kind, InputKind::Fatbin | InputKind::Object | InputKind::Archive) {
            self.limits.check_nesting(found.depth + 1)?;
        }
        match kind {
            InputKind::Archive => self.archive(found),
            InputKind::Object => self.object(found),
            InputKind::Fatbin => self.fatbins(found, found.bytes, found.offset, false),
            // Archives also hold import stubs, host bitcode and metadata.
            InputKind::NvvmIr | InputKind::Unknown if found.member.is_some() => Ok(()),
            InputKind::TileIr if found.member.is_some() => {
                Err(Error::unsupported("Tile IR can't be linked from an archive")
                    .with_fix("pass it alone"))
            }
            _ => self.bare(found, kind),
        }
    }

    /// Adds a file that is no container.
    fn bare(&mut self, found: &Found, kind: InputKind) -> Result<()> {
        // The input itself was cleaned, but the members of an archive were not.
        let member = found.member.as_ref().filter(|_| kind == InputKind::Ptx);
        let cleaned = member.map(|name| clean_text(name, kind, found.bytes)).transpose()?;
        let image = Image::bare(kind, read(kind, cleaned.as_deref().unwrap_or(found.bytes))?);
        let unit = found.unit(kind, found.offset..found.offset + found.bytes.len(), vec![image]);
        self.add(TranslationUnit { cleaned: cleaned.map(Into::into), ..unit })
    }

    fn add(&mut self, unit: TranslationUnit) -> Result<()> {
        self.units.push(unit);
        self.limits.check_count(self.units.len())
    }

    fn archive(&mut self, found: &Found<'a>) -> Result<()> {
        let fault = |why| damaged(InputKind::Archive, why);
        let archive = ArchiveFile::parse(found.bytes).map_err(fault)?;
        if archive.is_thin() {
            let message = "a thin archive only names its members";
            return Err(Error::bad_input(message)
                .with_fix("pass the objects themselves, or make the archive without --thin"));
        }
        let first = self.pending.len();
        let mut budget = NameBudget::of(InputKind::Archive, found.bytes);
        for member in archive.members() {
            let member = member.map_err(fault)?;
            let name = budget.spend(member.name())?;
            let name = String::from_utf8_lossy(name.get(..LONGEST_NAME).unwrap_or(name));
            self.members.push(name.clone().into_owned());
            self.limits.check_count(self.members.len())?;
            self.pending.push(Found {
                bytes: member.data(found.bytes).map_err(fault)?,
                offset: found.offset + member.file_range().0 as usize,
                depth: found.depth + 1,
                member: Some(name.into_owned()),
            });
        }
        self.pending[first..].reverse();
        // Only the index shows that an archive was cut between two members.
        for symbol in archive.symbols().map_err(fault)?.into_iter().flatten() {
            if symbol.map_err(fault)?.offset().0 >= found.bytes.len() as u64 {
                return Err(damaged(InputKind::Archive, "its index lists a member past its end"));
            }
        }
        Ok(())
    }

    fn object(&mut self, found: &Found) -> Result<()> {
        let fault = |why| damaged(InputKind::Object, why);
        let object = object::File::parse(found.bytes).map_err(fault)?;
        let mut unclaimed = found.bytes.len() as u64;
        let mut budget = NameBudget::of(InputKind::Object, found.bytes);
        for section in object.sections() {
            let name = budget.spend(section.name_bytes().map_err(fault)?)?;
            if ![WHOLE_PROGRAM_SECTION, RELOCATABLE_SECTION, offloading::SECTION].contains(&name) {
                continue;
            }
            self.limits.check_nesting(found.depth + 2)?;
            let (offset, size) = section.file_range().unwrap_or_default();
            let bytes = slice(found.bytes, offset, size).filter(|_| size <= unclaimed);
            let bytes = bytes.ok_or_else(|| damaged(InputKind::Object, "a fatbin is misplaced"))?;
            unclaimed -= size;
            let offset = found.offset + offset as usize;
            match name {
                offloading::SECTION => self.offloaded(found, bytes, offset)?,
                _ => self.fatbins(found, bytes, offset, name == WHOLE_PROGRAM_SECTION)?,
            }
        }
        Ok(())
    }

    /// The images of one source follow each other, and have its symbols. `ld -r` joins several sources.
    fn offloaded(&mut self, found: &Found, section: &[u8], offset: usize) -> Result<()> {
        let mut sources: Vec<Vec<Image>> = Vec::new();
        for (start, bytes) in offloading::images(section)? {
            let image = match sniff(bytes) {
                InputKind::Fatbin => {
                    self.fatbins(found, bytes, offset + start, false)?;
                    continue;
                }
                kind @ InputKind::Ptx => Image::loose(kind, &clean_text("its PTX", kind, bytes)?)?,
                kind @ InputKind::Cubin => Image::loose(kind, bytes)?,
                kind => return Err(offloading::unlinkable(kind)),
            };
            let is_sibling = |known: &Image| {
                (known.kind, known.arch) != (image.kind, image.arch) && known.has_source_of(&image)
            };
            match sources.last_mut().filter(|images| images.iter().all(is_sibling)) {
                Some(images) => images.push(image),
                None => sources.push(vec![image]),
            }
        }
        let unit = |images| found.unit(InputKind::Object, offset..offset + section.len(), images);
        sources.into_iter().try_for_each(|images| self.add(unit(images)))
    }

    /// `ld -r` puts several fatbins in one section, with zeros between them.
    fn fatbins(
        &mut self,
        found: &Found,
        bytes: &[u8],
        offset: usize,
        is_whole_program: bool,
    ) -> Result<()> {
        let mut end = 0;
        while let Some(padding) = bytes[end..].iter().position(|&byte| byte != 0) {
            let start = end + padding;
            // A fatbin states its own size, and what else follows it is never read.
            if end > 0 && sniff(&bytes[start..]) != InputKind::Fatbin {
                break;
            }
            let fatbin = fatbin::read(&bytes[start..])?;
            end = start + fatbin.length;
            self.decompressed_size =
                self.decompressed_size.saturating_add(fatbin.decompressed_size);
            self.limits.check_decompressed(self.decompressed_size)?;
            let images = match fatbin.entries {
                Some(entries) => entries.into_iter().map(Image::packed).collect(),
                None => vec![Image::bare(InputKind::Unknown, Code::default())],
            };
            if !images.is_empty() {
                let unit = found.unit(InputKind::Fatbin, offset + start..offset + end, images);
                self.add(TranslationUnit { is_whole_program, ..unit })?;
            }
        }
        Ok(())
    }
}

//! The outline of bitcode. Function bodies are skipped.

use std::collections::HashSet;

use super::bitstream::{Bits, Block, Entry, Record, Shared};
use super::outline::{
    ANNOTATIONS, Binding, COMPILER_USED_LIST, Global, KERNEL_ATTRIBUTE, KERNEL_KEY, Kind, Outline,
    SHARED, USED_LIST, VERSION,
};
use crate::format::binary::{number, slice};
use crate::format::{Signature, Type};

const MAGIC: &[u8] = b"BC\xc0\xde";
const WRAPPER_MAGIC: &[u8] = b"\xde\xc0\x17\x0b";

/// The version of modules whose names are in a string table, as LLVM writes them from release 5.
const KNOWN_VERSION: u64 = 2;
const KERNEL_CONVENTION: u64 = 71;
/// How many times over the names may fill their table, which they can share.
const MOST_NAME_OVERLAP: usize = 16;

/// The ids of blocks.
mod block {
    pub(super) const SHARED_ABBREVIATIONS: u64 = 0;
    pub(super) const MODULE: u64 = 8;
    pub(super) const ATTRIBUTE_LISTS: u64 = 9;
    pub(super) const ATTRIBUTE_GROUPS: u64 = 10;
    pub(super) const CONSTANTS: u64 = 11;
    pub(super) const PRODUCER: u64 = 13;
    pub(super) const OLD_NAMES: u64 = 14;
    pub(super) const METADATA: u64 = 15;
    pub(super) const TYPES: u64 = 17;
    pub(super) const STRING_TABLE: u64 = 23;
}

/// The codes of records, each within its block.
mod code {
    pub(super) const VERSION: u64 = 1;
    pub(super) const TRIPLE: u64 = 2;
    pub(super) const DATA_LAYOUT: u64 = 3;
    pub(super) const VARIABLE: u64 = 7;
    pub(super) const FUNCTION: u64 = 8;
    pub(super) const ALIAS: u64 = 14;
    pub(super) const INDIRECT_FUNCTION: u64 = 15;

    pub(super) const PRODUCER: u64 = 1;
    pub(super) const DEFINED_FUNCTION: u64 = 3;

    pub(super) const VOID: u64 = 2;
    pub(super) const FLOAT: u64 = 3;
    pub(super) const DOUBLE: u64 = 4;
    pub(super) const INTEGER_TYPE: u64 = 7;
    pub(super) const POINTER: u64 = 8;
    pub(super) const FUNCTION_TYPE: u64 = 21;
    pub(super) const OPAQUE_POINTER: u64 = 25;
    /// The count of types, and a structure's name, take no number.
    pub(super) const NO_TYPE: [u64; 2] = [1, 19];

    pub(super) const SET_TYPE: u64 = 1;
    pub(super) const INTEGER: u64 = 4;
    pub(super) const AGGREGATE: u64 = 7;
    pub(super) const CAST: u64 = 11;

    pub(super) const VALUE: u64 = 2;
    pub(super) const NODE: u64 = 3;
    pub(super) const NAME: u64 = 4;
    pub(super) const DISTINCT_NODE: u64 = 5;
    pub(super) const NAMED_NODE: u64 = 10;
    pub(super) const STRINGS: u64 = 35;
    /// Kinds, attachments and the index take no number.
    pub(super) const UNNUMBERED: [u64; 4] = [6, 36, 38, 39];
}

/// What follows the magic number, if this is bitcode. Empty if its wrapper is damaged.
pub(super) fn unwrapped(bytes: &[u8]) -> Option<&[u8]> {
    if !bytes.starts_with(WRAPPER_MAGIC) {
        return bytes.strip_prefix(MAGIC);
    }
    let inside =
        || slice(bytes, number::<4>(bytes, 8)?, number::<4>(bytes, 12)?)?.strip_prefix(MAGIC);
    Some(inside().unwrap_or_default())
}

/// Reads no further than it must.
pub(super) fn triple(stream: &[u8]) -> Option<String> {
    let mut entries =
        Block::top_level(stream)?.into_iter().find(|block| block.id == block::MODULE)?;
    loop {
        match entries.next(&Shared::new())? {
            Entry::Record(Record { code: code::TRIPLE, values, .. }) => return Some(text(&values)),
            Entry::End => return None,
            _ => {}
        }
    }
}

pub(super) fn read(stream: &[u8]) -> Option<Outline> {
    let mut blocks = Block::top_level(stream)?.into_iter().peekable();
    let mut reader = Reader::default();
    if let Some(producer) = blocks.next_if(|block| block.id == block::PRODUCER) {
        producer.records(|record| {
            if record.code == code::PRODUCER {
                reader.outline.producer = text(&record.values);
            }
            Some(())
        })?;
    }
    let mut entries = blocks.find(|block| block.id == block::MODULE)?;
    if let Some(table) = blocks.find(|block| block.id == block::STRING_TABLE) {
        table.records(|record| {
            reader.names = record.blob;
            Some(())
        })?;
    }
    reader.name_budget = reader.names.len().saturating_mul(MOST_NAME_OVERLAP);
    loop {
        match entries.next(&reader.shared)? {
            Entry::Record(record) => reader.add_record(&record)?,
            Entry::Block(block) => reader.add_block(block)?,
            Entry::End => return Some(reader.finish()),
        }
    }
}

/// A group is its number, what it applies to, and attributes that each start with their form.
fn has_newer_attributes(group: &[u64]) -> bool {
    let mut values = group.iter().skip(2);
    while let Some(form) = values.next() {
        match form {
            0 | 1 => _ = values.nth(*form as usize),
            3 | 4 => (2..*form).for_each(|_| _ = values.find(|&&byte| byte == 0)),
            _ => return true,
        }
    }
    false
}

/// What a value's number stands for. Globals come first, and constants after them.
enum Value {
    Global(Global),
    One,
    Cast(u64),
    List(Vec<u64>),
    Other,
}

/// What a type's number stands for.
enum TypeEntry {
    Void,
    Value(Type),
    Function(Signature),
}

enum Metadata {
    KernelKey,
    Value(u64),
    /// Each item is one more than its number.
    Node(Vec<u64>),
    Other,
}

#[derive(Default)]
struct Reader<'a> {
    outline: Outline,
    is_known: bool,
    names: &'a [u8],
    name_budget: usize,
    shared: Shared,
    values: Vec<Value>,
    metadata: Vec<Metadata>,
    types: Vec<TypeEntry>,
    used_lists: HashSet<u64>,
    annotations: HashSet<u64>,
    kernel_groups: HashSet<u64>,
    /// For each list of attributes, whether it marks a kernel.
    attribute_lists: Vec<bool>,
}

fn text(letters: &[u64]) -> String {
    letters.iter().map(|&letter| char::from(letter as u8)).collect()
}

fn at<T>(items: &[T], index: u64) -> Option<&T> {
    items.get(usize::try_from(index).ok()?)
}

fn binding(linkage: u64, is_defined: bool) -> Binding {
    match linkage {
        2 | 7 | 12 => Binding::Neither,
        _ if !is_defined => Binding::Undefined,
        0 | 5 | 6 | 15 => Binding::Strong,
        3 | 9 | 13 | 14 => Binding::Local,
        _ => Binding::Weak,
    }
}

impl Reader<'_> {
    fn add_record(&mut self, record: &Record) -> Option<()> {
        match (record.code, &record.values[..]) {
            (code::VERSION, &[version, ..]) => self.is_known = version == KNOWN_VERSION,
            (code::TRIPLE, letters) => self.outline.triple = text(letters),
            (code::DATA_LAYOUT, letters) => self.outline.layout = text(letters),
            // In older bitcode the names of functions come later, in a block of their own.
            (code::FUNCTION, &[type_, _, is_declared, linkage, ..]) if !self.is_known => {
                let binding = binding(linkage, is_declared == 0);
                let signature = self.signature(type_);
                self.add_global(Global::new(String::new(), Kind::Function, binding, signature));
            }
            (code::VARIABLE, _) if !self.is_known => self.values.push(Value::Other),
            _ if !self.is_known => {}
            (code::VARIABLE, &[start, size, _, flags, initial, linkage, _, section, ..]) => {
                let name = self.name(start, size)?;
                if name == USED_LIST || name == COMPILER_USED_LIST {
                    self.used_lists.extend(initial.checked_sub(1));
                }
                if name == USED_LIST {
                    self.outline.has_bare_used_list = section == 0;
                }
                let binding = match binding(linkage, initial != 0) {
                    Binding::Undefined if flags >> 2 == SHARED => Binding::Neither,
                    binding => binding,
                };
                self.add_global(Global::new(name, Kind::Variable(flags >> 2), binding, None));
            }
            (code::FUNCTION, &[start, size, type_, convention, is_declared, linkage, list, ..]) => {
                let list = list.checked_sub(1).and_then(|list| at(&self.attribute_lists, list));
                let is_kernel = convention == KERNEL_CONVENTION || list == Some(&true);
                let kind = if is_kernel { Kind::Kernel } else { Kind::Function };
                let name = self.name(start, size)?;
                let binding = binding(linkage, is_declared == 0);
                self.add_global(Global::new(name, kind, binding, self.signature(type_)));
            }
            (code::ALIAS | code::INDIRECT_FUNCTION, &[start, size, _, _, _, linkage, ..]) => {
                let name = self.name(start, size)?;
                self.add_global(Global::new(name, Kind::Function, binding(linkage, true), None));
            }
            (code::VARIABLE | code::FUNCTION | code::ALIAS, _) => return None,
            _ => {}
        }
        Some(())
    }

    fn signature(&self, type_: u64) -> Option<Signature> {
        match at(&self.types, type_)? {
            TypeEntry::Function(signature) => Some(signature.clone()),
            _ => None,
        }
    }

    fn name(&mut self, start: u64, size: u64) -> Option<String> {
        let name = slice(self.names, start, size)?;
        self.name_budget = self.name_budget.checked_sub(name.len())?;
        Some(String::from_utf8_lossy(name).into_owned())
    }

    fn add_global(&mut self, global: Global) {
        self.values.push(Value::Global(global));
    }

    fn add_type(&mut self, code: u64, values: &[u64]) {
        if let (code::INTEGER_TYPE, &[bits]) = (code, values) {
            self.outline.note_integer(bits as u32);
        }
        let value_type = |&number: &u64| match at(&self.types, number) {
            Some(TypeEntry::Void) => None,
            Some(&TypeEntry::Value(known)) => Some(known),
            _ => Some(Type::Other),
        };
        self.outline.has_opaque_pointers |= code == code::OPAQUE_POINTER;
        self.types.push(match (code, values) {
            (code::VOID, _) => TypeEntry::Void,
            (code::FLOAT, _) => TypeEntry::Value(Type::Float(32)),
            (code::DOUBLE, _) => TypeEntry::Value(Type::Float(64)),
            (code::INTEGER_TYPE, &[bits]) => TypeEntry::Value(Type::Integer(bits as u32)),
            (code::POINTER | code::OPAQUE_POINTER, _) => TypeEntry::Value(Type::Pointer),
            // The zero says that it takes no further arguments.
            (code::FUNCTION_TYPE, [0, result, parameters @ ..]) => {
                let parameters = parameters.iter().filter_map(value_type).collect();
                TypeEntry::Function(Signature::new(value_type(result), parameters))
            }
            _ => TypeEntry::Value(Type::Other),
        });
    }

    fn add_block(&mut self, block: Block) -> Option<()> {
        let mut name = String::new();
        match block.id {
            block::SHARED_ABBREVIATIONS => block.shared().map(|shared| self.shared = shared),
            block::METADATA => block.records(|record| self.add_metadata(record, &mut name)),
            block::OLD_NAMES if !self.is_known => block.records(|record| {
                if let (code::DEFINED_FUNCTION, [value, _, name @ ..]) =
                    (record.code, &record.values[..])
                    && let Some(Value::Global(function)) = at(&self.values, *value)
                {
                    let function = Global { name: text(name), ..function.clone() };
                    self.outline.old_functions.push(function);
                }
                Some(())
            }),
            id @ (block::TYPES
            | block::CONSTANTS
            | block::ATTRIBUTE_GROUPS
            | block::ATTRIBUTE_LISTS) => block.records(|record| self.add_item(id, record)),
            _ => Some(()),
        }
    }

    fn add_item(&mut self, block: u64, Record { code, values, .. }: Record) -> Option<()> {
        match (block, code) {
            (block::TYPES, _) if !code::NO_TYPE.contains(&code) => self.add_type(code, &values),
            (block::ATTRIBUTE_GROUPS, _) => {
                self.outline.has_newer_attributes |= has_newer_attributes(&values);
                // A string attribute is its kind, 3 or 4, and then a key that ends with a NUL.
                let is_key = |key| text(key).as_bytes() == KERNEL_ATTRIBUTE;
                let mut parts = values.windows(KERNEL_ATTRIBUTE.len() + 2);
                if parts.any(|part| matches!(part, [3 | 4, key @ .., 0] if is_key(key))) {
                    self.kernel_groups.insert(*values.first()?);
                }
            }
            (block::ATTRIBUTE_LISTS, _) => {
                let is_kernel = values.iter().any(|group| self.kernel_groups.contains(group));
                self.attribute_lists.push(is_kernel);
            }
            (block::CONSTANTS, code::SET_TYPE) => {}
            (block::CONSTANTS, _) => self.values.push(match (code, &values[..]) {
                // The lowest bit is the sign, which an `i1` has set.
                (code::INTEGER, [2 | 3]) => Value::One,
                (code::CAST, &[_, _, value]) => Value::Cast(value),
                (code::AGGREGATE, _) => Value::List(values),
                _ => Value::Other,
            }),
            _ => {}
        }
        Some(())
    }

    /// `name` is that of the named node which comes next.
    fn add_metadata(&mut self, record: Record, name: &mut String) -> Option<()> {
        match (record.code, &record.values[..]) {
            (code::STRINGS, &[count, offset]) => {
                let (sizes, mut letters) = record.blob.split_at_checked(offset.try_into().ok()?)?;
                let mut sizes = Bits::new(sizes);
                for _ in 0..count {
                    let string = letters.split_off(..usize::try_from(sizes.variable(6)?).ok()?)?;
                    let is_key = string == KERNEL_KEY;
                    self.metadata.push(if is_key { Metadata::KernelKey } else { Metadata::Other });
                }
            }
            (code::NAME, letters) => *name = text(letters),
            (code::NAMED_NODE, nodes) if name.as_bytes() == ANNOTATIONS => {
                self.annotations.extend(nodes);
            }
            (code::NAMED_NODE, _) if name.as_bytes() == VERSION => self.outline.has_version = true,
            (code, _) if code == code::NAMED_NODE || code::UNNUMBERED.contains(&code) => {}
            (code::VALUE, &[_, value]) => self.metadata.push(Metadata::Value(value)),
            (code::NODE | code::DISTINCT_NODE, _) => {
                self.metadata.push(Metadata::Node(record.values));
            }
            _ => self.metadata.push(Metadata::Other),
        }
        Some(())
    }

    /// The number of the value under a cast, or two.
    fn uncast(&self, value: u64) -> u64 {
        (0..2).fold(value, |value, _| match at(&self.values, value) {
            Some(&Value::Cast(inner)) => inner,
            _ => value,
        })
    }

    /// The value that an annotation calls a kernel.
    fn kernel_in(&self, annotation: u64) -> Option<u64> {
        let Metadata::Node(items) = at(&self.metadata, annotation)? else { return None };
        let item = |item: u64| at(&self.metadata, item.checked_sub(1)?);
        let value = |index| match item(index)? {
            &Metadata::Value(value) => Some(value),
            _ => None,
        };
        let (&subject, pairs) = items.split_first()?;
        let says_kernel = |&[key, flag]: &[u64; 2]| {
            let flag = value(flag).and_then(|flag| at(&self.values, flag));
            matches!((item(key), flag), (Some(Metadata::KernelKey), Some(Value::One)))
        };
        pairs.as_chunks().0.iter().any(says_kernel).then_some(self.uncast(value(subject)?))
    }

    fn finish(self) -> Outline {
        let kernels: HashSet<u64> =
            self.annotations.iter().filter_map(|&node| self.kernel_in(node)).collect();
        let listed = self.used_lists.iter().flat_map(|&list| match at(&self.values, list) {
            Some(Value::List(items)) => &items[..],
            _ => &[],
        });
        let pinned: HashSet<u64> = listed.map(|&item| self.uncast(item)).collect();
        let globals = (0..).zip(self.values).filter_map(|(number, value)| {
            let Value::Global(mut global) = value else { return None };
            if global.kind == Kind::Function && kernels.contains(&number) {
                global.kind = Kind::Kernel;
            }
            Some(Global { is_pinned: pinned.contains(&number), ..global })
        });
        Outline { globals: self.is_known.then(|| globals.collect()), ..self.outline }
    }
}

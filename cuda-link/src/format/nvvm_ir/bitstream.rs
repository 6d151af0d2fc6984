//! LLVM's container of nested blocks and records. `None` always means cut or damaged.

use std::collections::HashMap;
use std::rc::Rc;

/// LLVM's own have under 30. A limit keeps the time linear, as a literal field takes no bits.
const MOST_FIELDS: u64 = 256;

const END_BLOCK: u64 = 0;
const ENTER_BLOCK: u64 = 1;
const DEFINE_ABBREVIATION: u64 = 2;
const PLAIN_RECORD: u64 = 3;
/// In the block of shared abbreviations, this record names the block that the next ones are for.
const SET_BLOCK_ID: u64 = 1;

pub(super) struct Bits<'a> {
    bytes: &'a [u8],
    at: u64,
}

impl<'a> Bits<'a> {
    pub(super) fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, at: 0 }
    }

    fn left(&self) -> u64 {
        (self.bytes.len() as u64 * 8).saturating_sub(self.at)
    }

    fn fixed(&mut self, width: u64) -> Option<u64> {
        if width > 32 || width > self.left() {
            return None;
        }
        let bytes = self.bytes.get((self.at / 8) as usize..)?.iter().take(5);
        let window = bytes.rfold(0, |value, &byte| value << 8 | u64::from(byte)) >> (self.at % 8);
        self.at += width;
        Some(window & ((1 << width) - 1))
    }

    /// A number in chunks of `width` bits, whose top bit says that another follows.
    pub(super) fn variable(&mut self, width: u64) -> Option<u64> {
        let (payload, mut value) = (width.checked_sub(1).filter(|&bits| bits > 0)?, 0);
        for shift in (0..64).step_by(payload as usize) {
            let chunk = self.fixed(width)?;
            value |= (chunk & !(1 << payload)) << shift;
            if chunk >> payload == 0 {
                return Some(value);
            }
        }
        None
    }

    fn count(&mut self) -> Option<u64> {
        self.variable(6).filter(|&count| count <= self.left())
    }

    fn align(&mut self) {
        self.at = self.at.next_multiple_of(32);
    }

    fn aligned_bytes(&mut self, count: u64) -> Option<&'a [u8]> {
        self.align();
        let rest = self.bytes.get((self.at / 8) as usize..)?;
        let bytes = rest.get(..usize::try_from(count).ok()?)?;
        self.at += count * 8;
        self.align();
        Some(bytes)
    }
}

#[derive(Clone, Copy)]
pub(super) enum Field {
    Literal(u64),
    Fixed(u64),
    Variable(u64),
    Letter,
    Array,
    Blob,
}

type Abbreviation = Rc<[Field]>;

/// The abbreviations that every block with a given id starts with.
pub(super) type Shared = HashMap<u64, Rc<Vec<Abbreviation>>>;

pub(super) struct Record<'a> {
    pub(super) code: u64,
    pub(super) values: Vec<u64>,
    pub(super) blob: &'a [u8],
}

pub(super) enum Entry<'a> {
    Record(Record<'a>),
    /// A nested block, which costs nothing unless it is read.
    Block(Block<'a>),
    End,
}

pub(super) struct Block<'a> {
    pub(super) id: u64,
    bits: Bits<'a>,
    width: u64,
    inherited: Rc<Vec<Abbreviation>>,
    own: Vec<Abbreviation>,
}

impl<'a> Block<'a> {
    /// The blocks that follow a file's magic number, up to any padding.
    pub(super) fn top_level(bytes: &'a [u8]) -> Option<Vec<Self>> {
        let (mut bits, mut blocks) = (Bits::new(bytes), Vec::new());
        while bits.left() >= 64 && bits.fixed(2)? == ENTER_BLOCK {
            blocks.push(Self::enter(&mut bits, &Shared::new())?);
        }
        Some(blocks)
    }

    fn enter(bits: &mut Bits<'a>, shared: &Shared) -> Option<Self> {
        let (id, width) = (bits.variable(8)?, bits.variable(4).filter(|&width| width >= 2)?);
        bits.align();
        let words = bits.fixed(32)?;
        let bits = Bits::new(bits.aligned_bytes(words * 4)?);
        let inherited = shared.get(&id).cloned().unwrap_or_default();
        Some(Self { id, bits, width, inherited, own: Vec::new() })
    }

    pub(super) fn next(&mut self, shared: &Shared) -> Option<Entry<'a>> {
        loop {
            return Some(match self.bits.fixed(self.width)? {
                END_BLOCK => Entry::End,
                ENTER_BLOCK => Entry::Block(Self::enter(&mut self.bits, shared)?),
                DEFINE_ABBREVIATION => {
                    let abbreviation = self.abbreviation()?;
                    self.own.push(abbreviation);
                    continue;
                }
                PLAIN_RECORD => {
                    let (code, count) = (self.bits.variable(6)?, self.bits.count()?);
                    let values = (0..count).map(|_| self.bits.variable(6));
                    let values = values.collect::<Option<_>>()?;
                    Entry::Record(Record { code, values, blob: &[] })
                }
                id => Entry::Record(self.abbreviated((id - PLAIN_RECORD - 1) as usize)?),
            });
        }
    }

    /// Gives each of this block's own records to `visit`.
    pub(super) fn records(mut self, mut visit: impl FnMut(Record<'a>) -> Option<()>) -> Option<()> {
        loop {
            match self.next(&Shared::new())? {
                Entry::Record(record) => visit(record)?,
                Entry::Block(_) => {}
                Entry::End => return Some(()),
            }
        }
    }

    /// Reads the block that holds other blocks' abbreviations.
    pub(super) fn shared(mut self) -> Option<Shared> {
        let (mut shared, mut owner) = (Shared::new(), None);
        loop {
            let entry = self.next(&Shared::new())?;
            if let Some(owner) = owner {
                Rc::make_mut(shared.entry(owner).or_default()).append(&mut self.own);
            }
            match entry {
                Entry::Record(Record { code: SET_BLOCK_ID, values, .. }) => {
                    owner = Some(*values.first()?);
                }
                Entry::End => return Some(shared),
                _ => {}
            }
        }
    }

    fn abbreviation(&mut self) -> Option<Abbreviation> {
        let bits = &mut self.bits;
        let count = bits.variable(5).filter(|&count| count <= MOST_FIELDS)?;
        let field = |_| {
            if bits.fixed(1)? == 1 {
                return Some(Field::Literal(bits.variable(8)?));
            }
            Some(match bits.fixed(3)? {
                encoding @ (1 | 2) => match bits.variable(5)? {
                    0 => Field::Literal(0),
                    width if encoding == 1 => Field::Fixed(width),
                    width => Field::Variable(width),
                },
                3 => Field::Array,
                4 => Field::Letter,
                5 => Field::Blob,
                _ => return None,
            })
        };
        (0..count).map(field).collect()
    }

    fn abbreviated(&mut self, index: usize) -> Option<Record<'a>> {
        let abbreviation = match index.checked_sub(self.inherited.len()) {
            Some(index) => self.own.get(index)?,
            None => self.inherited.get(index)?,
        };
        let (bits, mut fields) = (&mut self.bits, abbreviation.iter().copied());
        let code = scalar(bits, fields.next()?)?;
        let mut record = Record { code, values: Vec::new(), blob: &[] };
        while let Some(field) = fields.next() {
            match field {
                Field::Array => {
                    let item = fields.next().filter(|item| !matches!(item, Field::Literal(_)))?;
                    for _ in 0..bits.count()? {
                        record.values.push(scalar(bits, item)?);
                    }
                }
                Field::Blob => {
                    let count = bits.count()?;
                    record.blob = bits.aligned_bytes(count)?;
                }
                _ => record.values.push(scalar(bits, field)?),
            }
        }
        Some(record)
    }
}

fn scalar(bits: &mut Bits, field: Field) -> Option<u64> {
    const LETTERS: &[u8; 64] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";
    match field {
        Field::Literal(value) => Some(value),
        Field::Fixed(width) => bits.fixed(width),
        Field::Variable(width) => bits.variable(width),
        Field::Letter => LETTERS.get(bits.fixed(6)? as usize).map(|&letter| letter.into()),
        Field::Array | Field::Blob => None,
    }
}

//! From arithmetic in `x` to the IR of `double expression(double x)`.

/// libdevice has each of these, with `__nv_` before its name.
const FUNCTIONS: [&str; 5] = ["cos", "exp", "log", "sin", "sqrt"];

const TARGET: &str = "target triple = \"nvptx64-nvidia-cuda\"
target datalayout = \"e-p:64:64:64-i1:8:8-i8:8:8-i16:16:16-i32:32:32-i64:64:64-i128:128:128-\
f32:32:32-f64:64:64-v16:16:16-v32:32:32-v64:64:64-v128:128:128-n16:32:64\"
!nvvmir.version = !{!0}
!0 = !{i32 2, i32 0}";

pub(crate) fn to_ir(source: &str) -> Result<String, String> {
    let mut parser = Parser { rest: source, lines: Vec::new() };
    let result = parser.sum()?;
    if !parser.rest.trim().is_empty() {
        return Err(parser.expected("an operator"));
    }
    let declarations = FUNCTIONS.map(|name| format!("declare double @__nv_{name}(double)\n"));
    Ok(format!(
        "{TARGET}\n{}define double @expression(double %x) {{\n{}  ret double {result}\n}}\n",
        declarations.concat(),
        parser.lines.concat(),
    ))
}

/// Each rule writes its instructions and returns the operand that holds its value.
struct Parser<'a> {
    rest: &'a str,
    lines: Vec<String>,
}

type Operand = Result<String, String>;

impl Parser<'_> {
    fn sum(&mut self) -> Operand {
        self.chain([('+', "fadd"), ('-', "fsub")], Self::product)
    }

    fn product(&mut self) -> Operand {
        self.chain([('*', "fmul"), ('/', "fdiv")], Self::factor)
    }

    fn chain(&mut self, operators: [(char, &str); 2], term: fn(&mut Self) -> Operand) -> Operand {
        let mut left = term(self)?;
        while let Some((_, opcode)) = operators.into_iter().find(|&(mark, _)| self.eat(mark)) {
            let right = term(self)?;
            left = self.write(&format!("{opcode} double {left}, {right}"));
        }
        Ok(left)
    }

    fn factor(&mut self) -> Operand {
        if self.eat('-') {
            let value = self.factor()?;
            return Ok(self.write(&format!("fsub double -0.0, {value}")));
        }
        if self.eat('(') {
            let value = self.sum()?;
            return if self.eat(')') { Ok(value) } else { Err(self.expected("`)`")) };
        }
        let unknown = self.expected(&format!("a number, x or one of {}", FUNCTIONS.join(", ")));
        let length = self.rest.find(|letter: char| !letter.is_alphanumeric() && letter != '.');
        let word;
        (word, self.rest) = self.rest.split_at(length.unwrap_or(self.rest.len()));
        match word.parse::<f64>() {
            Ok(number) => Ok(format!("0x{:016X}", number.to_bits())),
            _ if word == "x" => Ok("%x".into()),
            _ if FUNCTIONS.contains(&word) => {
                let argument = self.factor()?;
                Ok(self.write(&format!("call double @__nv_{word}(double {argument})")))
            }
            _ => Err(unknown),
        }
    }

    fn eat(&mut self, mark: char) -> bool {
        self.rest = self.rest.trim_start();
        self.rest.strip_prefix(mark).map(|rest| self.rest = rest).is_some()
    }

    fn write(&mut self, instruction: &str) -> String {
        let name = format!("%v{}", self.lines.len());
        self.lines.push(format!("  {name} = {instruction}\n"));
        name
    }

    fn expected(&self, what: &str) -> String {
        format!("expected {what} at `{}`", self.rest)
    }
}

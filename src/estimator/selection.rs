/// x
#[derive(Debug)]
pub struct CrossValidation;

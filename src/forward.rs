//! A macro for delegation: it implements trait methods by calling the same methods on an inner
//! value.

/// Generates `&self` methods that delegate to an inner value. List each signature without `&self`.
///
/// - `forward! { |this| this.inner; fn len() -> usize; }`, inside an `impl` block, defines `len` as
///   `self.inner.len()`.
/// - `forward! { pointers to Trait: fn len() -> usize; }` implements `Trait` for `Box<T>` and
///   `Arc<T>`, where `T: Trait`.
macro_rules! forward {
    // Implements a whole trait for `Box` and for `Arc`.
    (pointers to $trait:ident: $($methods:tt)*) => {
        impl<T: $trait + ?Sized> $trait for Box<T> { forward!(|this| **this; $($methods)*); }
        impl<T: $trait + ?Sized> $trait for std::sync::Arc<T> { forward!(|this| **this; $($methods)*); }
    };
    (|$this:ident| $inner:expr; $(fn $method:ident($($argument:ident: $type:ty),*) $(-> $result:ty)?;)*) => {
        $(fn $method(&self, $($argument: $type),*) $(-> $result)? {
            let $this = self;
            $inner.$method($($argument),*)
        })*
    };
}
pub(crate) use forward;

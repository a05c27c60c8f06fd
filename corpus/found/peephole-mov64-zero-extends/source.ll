define void @constant() {
  call void asm sideeffect "; $0", "s"(i64 -65536)
  ret void
}

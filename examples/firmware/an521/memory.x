MEMORY {
    FLASH : ORIGIN = 0x10000000, LENGTH = 512K
    /* The second core's stack is the 256 KB after this. */
    RAM : ORIGIN = 0x38000000, LENGTH = 256K
}

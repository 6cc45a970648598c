MEMORY {
    /* The last 8 KB of the flash are for what is learned. */
    FLASH : ORIGIN = 0, LENGTH = 248K
    RAM : ORIGIN = 0x20000000, LENGTH = 16K
}

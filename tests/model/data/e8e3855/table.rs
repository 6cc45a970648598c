// Written by `granule model embed`.

/// What earlier runs learned.
#[rustfmt::skip]
#[allow(clippy::all, clippy::pedantic)]
pub const MODELS: granule::model::embedded::Table = {
    use granule::model::embedded::*;
    Table::new(
        &[
            // It fits an InlineModel<1, 1>.
            model("task", granule::model::Kind::History, 10, &[
                series("cpu0", 0, &[], &[], &[
                    row(0x0, 1, 0.0, &[], 10, 5.0, 0.0),
                ]),
            ]),
        ],
        &[
            loop_cost(0x0b2681ed84083ea2, 6, 9028, 0, 0, 3), // tests/model/data/e8e3855/program.rs:76:34
            loop_cost(0x0e2244cbc81b46e4, 6, 40005, 46396, 0, 3), // tests/model/data/e8e3855/program.rs:178:49
            loop_cost(0x0ffe8d3311a75a3e, 6, 24325, 0, 0, 3), // tests/model/data/e8e3855/program.rs:74:70
            loop_cost(0x1254903e4cc8e226, 15, 699305, 0, 0, 3), // tests/model/data/e8e3855/program.rs:170:38
            loop_cost(0x14050d0839597d29, 6, 15580, 19418, 0, 3), // tests/model/data/e8e3855/program.rs:110:10
            loop_cost(0x153f5e39f6c3ae1c, 5, 16898, 0, 0, 3), // tests/model/data/e8e3855/program.rs:71:71
            loop_cost(0x1556841662447243, 9, 390758, 0, 0, 3), // tests/model/data/e8e3855/program.rs:148:20
            loop_cost(0x15e6041d3bcfce13, 6, 7952, 0, 0, 3), // tests/model/data/e8e3855/program.rs:77:34
            loop_cost(0x18858be897a95d14, 6, 21818, 0, 0, 3), // tests/model/data/e8e3855/program.rs:73:81
            loop_cost(0x1c066ee9c871cc51, 9, 19591, 0, 0, 3), // tests/model/data/e8e3855/program.rs:87:56
            loop_cost(0x1ffebbea30349fef, 6, 7925, 0, 0, 3), // tests/model/data/e8e3855/program.rs:136:41
            loop_cost(0x224ab13aa53c830a, 1, 4436, 0, 0, 3), // tests/model/data/e8e3855/program.rs:135:39
            loop_cost(0x22da7a10cfb50019, 12, 2815255, 0, 0, 3), // tests/model/data/e8e3855/program.rs:128:14
            loop_cost(0x237a0efc613849b4, 6, 7538, 0, 0, 3), // tests/model/data/e8e3855/program.rs:57:35
            loop_cost(0x24897b4c69f9e0a1, 6, 10845, 12001, 0, 3), // tests/model/data/e8e3855/program.rs:181:70
            loop_cost(0x25a4d0f509a3e33a, 2, 971089, 546143, 0, 3), // tests/model/data/e8e3855/program.rs:165:5
            loop_cost(0x2ab48c9332ba7242, 6, 10833, 0, 0, 3), // tests/model/data/e8e3855/program.rs:89:74
            loop_cost(0x32d378a06c9629b3, 6, 66585, 0, 0, 3), // tests/model/data/e8e3855/program.rs:90:73
            loop_cost(0x33d2f38b4f12a882, 6, 7080, 0, 0, 3), // tests/model/data/e8e3855/program.rs:64:27
            loop_cost(0x33f429deef7d904b, 6, 9891, 12426, 0, 3), // tests/model/data/e8e3855/program.rs:201:31
            loop_cost(0x367c5e477b7c69bb, 6, 2783, 0, 0, 3), // tests/model/data/e8e3855/program.rs:149:22
            loop_cost(0x3882bbd9a4e7468c, 1, 2224, 0, 0, 3), // tests/model/data/e8e3855/program.rs:123:18
            loop_cost(0x3955c06eefda7efa, 6, 15534, 0, 0, 3), // tests/model/data/e8e3855/program.rs:78:81
            loop_cost(0x3f00aed53be3ae9d, 6, 11383, 0, 0, 3), // tests/model/data/e8e3855/program.rs:104:22
            loop_cost(0x4386424f9be68da7, 6, 14637, 35701, 0, 3), // tests/model/data/e8e3855/program.rs:221:15
            loop_cost(0x46d97e2afd5b6441, 1, 25888, 0, 0, 3), // tests/model/data/e8e3855/program.rs:136:41
            loop_cost(0x476b1fa7a94ee25b, 6, 11339, 14920, 0, 3), // tests/model/data/e8e3855/program.rs:178:49
            loop_cost(0x4a6fe7ac5975c947, 9, 21105, 0, 0, 3), // tests/model/data/e8e3855/program.rs:92:22
            loop_cost(0x525f841bf3a0c200, 6, 136427, 0, 0, 3), // tests/model/data/e8e3855/program.rs:91:81
            loop_cost(0x53610274093ec8f0, 9, 91165, 0, 0, 3), // tests/model/data/e8e3855/program.rs:148:20
            loop_cost(0x54f8ccffff71dfbc, 9, 180717, 0, 0, 3), // tests/model/data/e8e3855/program.rs:146:20
            loop_cost(0x5558217eb25d2c73, 6, 17142, 0, 0, 3), // tests/model/data/e8e3855/program.rs:62:26
            loop_cost(0x5740dbc801944061, 12, 334097, 0, 0, 3), // tests/model/data/e8e3855/program.rs:128:14
            loop_cost(0x599ab2725ed49aea, 6, 13212, 16944, 0, 3), // tests/model/data/e8e3855/program.rs:113:57
            loop_cost(0x5b9d99ee8b8ef6ca, 7, 29881, 0, 0, 3), // tests/model/data/e8e3855/program.rs:171:33
            loop_cost(0x5bcbb25973f41c0a, 9, 263974, 0, 0, 3), // tests/model/data/e8e3855/program.rs:147:20
            loop_cost(0x6ca48ad45909f692, 9, 22001, 0, 0, 3), // tests/model/data/e8e3855/program.rs:93:22
            loop_cost(0x6d977ed08a12012c, 6, 8379, 9306, 0, 3), // tests/model/data/e8e3855/program.rs:196:35
            loop_cost(0x6ea1b2c75f5731b5, 6, 9018, 0, 0, 3), // tests/model/data/e8e3855/program.rs:100:22
            loop_cost(0x7152e0a2110bba7e, 6, 7459, 9120, 0, 3), // tests/model/data/e8e3855/program.rs:184:34
            loop_cost(0x75c60539f66d0463, 3, 4836, 0, 0, 3), // tests/model/data/e8e3855/program.rs:61:29
            loop_cost(0x75f472fdb6dd3890, 1, 14553, 0, 0, 3), // tests/model/data/e8e3855/program.rs:123:18
            loop_cost(0x786bbdcd1b8c5f3f, 1, 12490, 0, 0, 3), // tests/model/data/e8e3855/program.rs:137:58
            loop_cost(0x7a712b6af3dc808f, 9, 140205, 0, 0, 3), // tests/model/data/e8e3855/program.rs:84:54
            loop_cost(0x7ec077fb7d723884, 1, 20070, 0, 0, 3), // tests/model/data/e8e3855/program.rs:140:20
            loop_cost(0x81a2ec26bc39ed91, 1, 82828, 0, 0, 3), // tests/model/data/e8e3855/program.rs:122:22
            loop_cost(0x833a48556015a143, 6, 13794, 0, 0, 3), // tests/model/data/e8e3855/program.rs:72:70
            loop_cost(0x839cb2b20b8ba372, 3, 3636, 0, 0, 3), // tests/model/data/e8e3855/program.rs:60:31
            loop_cost(0x864f24e237cdde16, 9, 26318, 0, 0, 3), // tests/model/data/e8e3855/program.rs:83:35
            loop_cost(0x888a13dc2d342960, 6, 30136, 31683, 0, 3), // tests/model/data/e8e3855/program.rs:112:81
            loop_cost(0x888f1da834c0a387, 1, 2195, 0, 0, 3), // tests/model/data/e8e3855/program.rs:139:34
            loop_cost(0x888f1da834c0a387, 6, 5479, 0, 0, 3), // tests/model/data/e8e3855/program.rs:139:34
            loop_cost(0x8a81afcaf727e0d8, 2, 434318, 309858, 0, 3), // tests/model/data/e8e3855/program.rs:128:14
            loop_cost(0x90b96f5ec1dbd49d, 1, 2210, 0, 0, 3), // tests/model/data/e8e3855/program.rs:137:58
            loop_cost(0x90c0c7e755d71f45, 2, 739845, 0, 0, 3), // tests/model/data/e8e3855/program.rs:168:5
            loop_cost(0x91e3ca1bf8f10fd8, 6, 10001, 0, 0, 3), // tests/model/data/e8e3855/program.rs:103:22
            loop_cost(0x94a7383eab90c4d7, 6, 8871, 0, 0, 3), // tests/model/data/e8e3855/program.rs:102:22
            loop_cost(0x9751ecd2458fb33c, 9, 268326, 0, 0, 3), // tests/model/data/e8e3855/program.rs:145:20
            loop_cost(0x97e247c00bf50945, 6, 8378, 0, 0, 3), // tests/model/data/e8e3855/program.rs:63:46
            loop_cost(0x9fccbb81b24209c0, 6, 9333, 10209, 0, 3), // tests/model/data/e8e3855/program.rs:196:35
            loop_cost(0xa066825ffef65be8, 5, 4674, 0, 0, 3), // tests/model/data/e8e3855/program.rs:66:34
            loop_cost(0xa5cf0cc57a4bc691, 9, 32857, 0, 0, 3), // tests/model/data/e8e3855/program.rs:94:22
            loop_cost(0xaccf5f51cf72f179, 1, 25481, 0, 0, 3), // tests/model/data/e8e3855/program.rs:137:58
            loop_cost(0xaceb3664d54201a8, 1, 430402, 538036, 0, 3), // granule: joining collected runs
            loop_cost(0xaf2ed84e5f4dbf3c, 6, 7442, 8826, 0, 3), // tests/model/data/e8e3855/program.rs:187:34
            loop_cost(0xb15cac32157b6f63, 6, 14886, 0, 0, 3), // tests/model/data/e8e3855/program.rs:99:22
            loop_cost(0xb1ca0e5d5760e060, 3, 160170, 399484, 0, 3), // granule: moving a collected run
            loop_cost(0xb2b462841821453e, 6, 45726, 51398, 0, 3), // tests/model/data/e8e3855/program.rs:115:74
            loop_cost(0xbcb2b460aabd13c6, 6, 13987, 22826, 0, 3), // tests/model/data/e8e3855/program.rs:191:32
            loop_cost(0xbd8f81dcc0aecc1f, 6, 12589, 0, 0, 3), // tests/model/data/e8e3855/program.rs:221:15
            loop_cost(0xbdef2d346b597641, 6, 11975, 0, 0, 3), // a named loop
            loop_cost(0xbf73173e6057115f, 6, 28158, 41971, 0, 3), // tests/model/data/e8e3855/program.rs:114:51
            loop_cost(0xc0967499ca0f8219, 6, 806686, 845411, 0, 3), // tests/model/data/e8e3855/program.rs:116:61
            loop_cost(0xc4f0d1f256f99fe2, 1, 23373, 0, 0, 3), // tests/model/data/e8e3855/program.rs:135:39
            loop_cost(0xc8e814bd5aed452b, 6, 5514, 6981, 0, 3), // tests/model/data/e8e3855/program.rs:187:34
            loop_cost(0xc8fc19608299f78b, 6, 6501, 7863, 0, 3), // tests/model/data/e8e3855/program.rs:184:34
            loop_cost(0xc9419fcc0f141206, 9, 22312, 0, 0, 3), // tests/model/data/e8e3855/program.rs:86:66
            loop_cost(0xca89699d97d65c67, 6, 10444, 11263, 0, 3), // tests/model/data/e8e3855/program.rs:181:70
            loop_cost(0xcad2e745b2c327a3, 14, 1166257, 0, 0, 3), // tests/model/data/e8e3855/program.rs:130:72
            loop_cost(0xcffeae3b0ff36eec, 6, 8931, 0, 0, 3), // tests/model/data/e8e3855/program.rs:58:26
            loop_cost(0xd0a6a1106651611f, 6, 10496, 0, 0, 3), // tests/model/data/e8e3855/program.rs:75:79
            loop_cost(0xd11cc60ceac5986e, 15, 604475, 0, 0, 3), // tests/model/data/e8e3855/program.rs:169:23
            loop_cost(0xd8abff13969f4a8b, 6, 6425, 0, 0, 3), // tests/model/data/e8e3855/program.rs:140:50
            loop_cost(0xd9a11955954442e7, 6, 21904, 55656, 0, 3), // tests/model/data/e8e3855/program.rs:178:49
            loop_cost(0xd9a680068a041f73, 9, 27652, 0, 0, 3), // tests/model/data/e8e3855/program.rs:85:59
            loop_cost(0xe1b408376bf27b60, 11, 62944, 0, 0, 3), // tests/model/data/e8e3855/program.rs:122:22
            loop_cost(0xe59963a5f9e00dec, 6, 21637, 62257, 0, 3), // tests/model/data/e8e3855/program.rs:109:60
            loop_cost(0xe5e99b05aae052fc, 1, 101172, 0, 0, 3), // tests/model/data/e8e3855/program.rs:155:13
            loop_cost(0xe693c1ed0f655037, 6, 19299, 25669, 0, 3), // tests/model/data/e8e3855/program.rs:111:62
            loop_cost(0xe80e912405647513, 1, 34172, 0, 0, 3), // tests/model/data/e8e3855/program.rs:139:34
            loop_cost(0xe8370fce5cba3a99, 3, 3582, 0, 0, 3), // tests/model/data/e8e3855/program.rs:59:25
            loop_cost(0xe935cd71554003a3, 6, 9103, 0, 0, 3), // tests/model/data/e8e3855/program.rs:101:22
            loop_cost(0xe9c646ce61b27693, 9, 24697, 0, 0, 3), // tests/model/data/e8e3855/program.rs:122:22
            loop_cost(0xef742dad39b53b4d, 15, 39979035, 17004909, 0, 3), // tests/model/data/e8e3855/program.rs:172:57
            loop_cost(0xf1d31c9c7cb5179b, 2, 3266, 0, 0, 3), // tests/model/data/e8e3855/program.rs:123:18
            loop_cost(0xf1e2ee0b5b21288d, 1, 1942, 0, 0, 3), // tests/model/data/e8e3855/program.rs:65:44
            loop_cost(0xf4c25a6f482835d2, 5, 29400, 0, 0, 3), // tests/model/data/e8e3855/program.rs:138:63
            loop_cost(0xf84783fea92b0d1e, 6, 14016, 14325, 0, 3), // tests/model/data/e8e3855/program.rs:196:35
            loop_cost(0xfcedb5bd5d3d25ee, 9, 225532, 0, 0, 3), // tests/model/data/e8e3855/program.rs:144:20
            loop_cost(0xfd8b88a363761264, 2, 969910, 1718432, 0, 3), // tests/model/data/e8e3855/program.rs:167:5
            loop_cost(0xff2f900f7a367e9e, 1, 81124, 0, 0, 3), // tests/model/data/e8e3855/program.rs:138:63
        ],
        kappa(1400, 14255, 9395),
    )
};

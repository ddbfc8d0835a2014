# A synthetic name is one prefix followed by one suffix. A pseudonym does not record whether it replaced a given name or
# a family name, so every combination must work as both.
# Do not add, remove or reorder entries: existing fixtures contain values that were selected from these lists by index.
latin:
  prefixes: [Al, Bel, Bran, Cal, Cor, Dar, El, Fen, Gal, Hal, Jor, Kel, Lor, Mar, Nor, Or, Pel, Quil, Ros, Sel, Tav, Ul,
    Ver, Wen, Yar, Zan]
  suffixes: [adine, amir, aneth, averly, belin, davin, drick, elda, enby, ismay, ivane, lowe, meryn, ondel, orin, ravel,
    ricka, wyth]
kanji:
  prefixes: [朝, 霧, 雪, 月, 星, 風, 虹, 凪, 楓, 椿, 柊, 葵, 蓮, 藍, 翠, 茜]
  suffixes: [野, 里, 音, 瀬, 森, 原, 路, 波, 代, 峰, 乃, 羽]

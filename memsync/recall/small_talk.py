"""The words that people say to an assistant whatever the subject, in many languages.

With few entries, counts cannot show that a word is common, so these are listed. Articles and
pronouns are left to tantivy where it has a list for the language.
"""

ENGLISH = """
    add after again ahead all also always anything approach back bad because before better both bug
    change check code continue create day different doesn don done each else even every everything
    explain file find fine first fix function get give go going good got great happen hello help hey
    hi implement instead issue just keep know last let like line little look make many maybe mean
    more most much must need never new next no not nothing now off ok okay old once one only other
    out over please problem proceed put really remove right run same say see seem show some
    something start still stop sure take tell thank thing think through time today too try two undo
    up update use very want way well while without work write wrong yes yet
    actually already another anyway aren awesome bit bye cool couldn didn either enough ever few
    guess haven hmm however isn later nope oh oops perfect perhaps pretty quite rather shall
    shouldn though tomorrow understand until wait wasn whether won wouldn wow yeah yep yesterday
"""

TANTIVY_LANGUAGES = (
    *("danish", "dutch", "english", "finnish", "french", "german", "hungarian", "italian"),
    *("norwegian", "portuguese", "russian", "spanish", "swedish"),
)

# In lower case and without accents. A word that ends in "-" stands for all that start so.
SPACED = {
    "arabic": """
        نعم لا شكرا من في على الى عن هذا هذه ذلك ما ماذا لماذا كيف هل هنا الان فضلك تابع استمر حسنا
        جيد ان او مع هو هي انا انت كل قبل بعد يجب يمكن- اشرح الدالة الملف الكود التي الذي مرة اخرى
    """,
    "danish": "tak nej fortsæt- hvorfor hvordan godt gerne igen forklar- funktion- fil filen kode-",
    "dutch": """
        bedankt dank- graag alsjeblieft nee verder doorgaan ga goed prima waarom waarvoor leg
        uitleg- functie- bestand- code opnieuw probeer- even klopt ziet gebruik- werkt maak- nieuw-
    """,
    "finnish": "kiitos kylla jatka- hyva selita- miten funktio- tiedosto- koodi- uudelleen",
    "french": """
        merci oui non bonjour salut accord plait stp svp continu- vas allez bien bon tres parfait
        super pourquoi comment quoi sert ici ca fonction- fichier- code expliqu- peux peut pouvez
        fai- encore essa- reessa- maintenant apres avant tout tous toujours jamais chang- modifi-
        annul- dernier- ajout- corrig- utilis- nouve- autre- chose- plus marche dire veux doit
        voir montre- compr- probleme- attend- suite etape- ligne- aussi alors
    """,
    "german": """
        danke- dank vielen ja nein bitte hallo weiter- mach- gut super passt genau warum wieso wofur
        wozu funktion- datei dateien code erklar- kannst nochmal mal versuch- sieht ander- letzte-
        ruckgangig neu neue- immer nie gerade bedeutet zeig- verwend- benutz- geht fertig schon
        versteh- problem- warte- nachste- schritt- zeile- gemacht heute richtig falsch fur
    """,
    "hindi": """
        हाँ हां नहीं धन्यवाद कृपया जारी रख- ठीक है हैं यह वह इस उस क्या क्यों कैसे यहाँ यहां का की के को में
        से पर और लिए कर- हो था अब फिर पहले बाद आगे अच्छा समझा- फ़ंक्शन फ़ाइल कोड मुझे आप किस
    """,
    "hungarian": "koszon- igen folytas- kerlek rendben magyaraz- fuggveny- fajl- kod",
    "indonesian": """
        ya tidak terima kasih tolong silakan lanjut- ini itu apa kenapa mengapa bagaimana untuk
        yang dan di ke dari dengan ada sini saya kamu bisa sudah lagi coba bagus jelaskan fungsi
        kode harus jangan sebelum setelah
    """,
    "italian": """
        grazie si ciao favore continu- vai avanti bene perfetto ottimo perche cosa serve qui
        funzion- file codice spieg- puoi fare fatto ancora prova riprova ora adesso dopo prima
        sempre mai cambi- modific- annull- ultim- aggiung- usa usare nuov- altr- problem-
    """,
    "norwegian": "takk nei fortsett- bra gjerne igjen forklar- funksjon- fil filen kode-",
    "polish": """
        tak nie dzieki dziekuje prosze kontynuuj dalej dobrze co to ta ten tego tej jest sa sie na
        do po za od ze czy jak dlaczego czego tu tutaj teraz jeszcze raz dla ale przed przez zawsze
        nigdy funkcj- plik- kod kodu wyjasn- mozesz zrob- robi sprobuj zmian- zmien- dodaj słuzy
    """,
    "portuguese": """
        obrigad- valeu sim nao ola oi favor continu- pode podes segu- bom bem otimo perfeito certo
        porque serve aqui funcao funcoes funciona- arquivo- ficheiro- codigo- explic- expliq- faz-
        faca fez novo nova novamente tent- agora antes sempre nunca mud- alter- desfa- ultim-
        adicion- corrij- corrig- usa usar use outr- coisa- tudo parece quer- problema- esta voce
        proxim- passo linha- entend- mostr- vez
    """,
    "russian": """
        спасибо пожалуиста привет продолж- дальше даваи- отлично ладно понятно почему это эта этот
        функци- фаил- код кода коде объясн- можешь сдела- дела- попроб- еще снова нужн- измен-
        отмен- последн- добав- исправ- использ- нов- работает значит покаж- проблем- следующ- шаг
        строк- выглядит верно
    """,
    "spanish": """
        gracias hola vale favor continu- sigue sigamos adelante bien bueno perfecto genial claro
        aqui sirve funcion- archivo- fichero- codigo- explic- puede- podria- hace- haz hiciste
        hecho intent- ahora despues siempre nunca vez cambi- deshaz ultim- anad- agreg- arregl- usa
        usar nuev- cosa- parece quier- significa problema- siguiente paso linea- entiend- muestr-
        esta que como si asi mas
    """,
    "swedish": "tack ja nej fortsatt- bra garna igen forklar- funktion- fil filen kod koden",
    "turkish": """
        evet hayır tamam tesekkur- lutfen devam et edin bu su ne neden nicin nasıl icin bir ve ile
        mi mı burada simdi tekrar dene iyi guzel ise yarıyor var yok once sonra her acıkla-
        fonksiyon- dosya- kod kodu yap- degis- ekle- kullan
    """,
    "ukrainian": """
        так ні дякую будь ласка продовж- далі добре що це ця цеи для чого чому як тут вона він на
        не до та але ще раз зараз перед після завжди функці- фаил- код поясн- зроб- спробу- потрібн-
    """,
    "vietnamese": """
        vang khong cam on hay vui long tiep tuc đi đuoc nay đo la gi tai sao the nao đe lam o đay
        cua va cho voi toi ban co mot cac lai thu tot roi giai thich ham tep ma phai truoc sau khi
    """,
}

# Korean joins endings to a word, so each of these stands for all that start so.
KOREAN = """
    감사 고마 고맙 안녕 계속 진행 좋 괜찮 알겠 알았 알려 맞아 맞습 아니 그래 그럼 그리고 그런 그렇
    그냥 그거 그것 그게 이거 이것 이게 이건 이렇 이제 저거 여기 거기 지금 방금 다시 다음 먼저 무엇
    무슨 뭐 뭔 왜 어떻 어떤 어디 언제 함수 파일 코드 설명 부탁 주세 주시 해주 해줘 해봐 해야 해서
    하세 하는 하고 하면 하지 합니 했 있 없 않 됩니 되는 되나 입니 것 위한 위해 대해 때문 사용 변경
    수정 추가 확인 시도 문제 작업 마지막 항상 절대 반드시 모든 정말 너무 조금 보여 같 필요 전에 후에
    이전 이후 되돌 요약 간단 생각 방법 내용 오늘 내일 잠깐 잠시 이해 모르 다른 새로 그대 좀 많
"""

# Patterns that are cut out of a phrase. Japanese grammar is in hiragana, which is dropped anyway.
UNSPACED = """
    为什么 為什麼 怎么样 没问题 看起来 是不是 有没有 什么 什麼 怎么 怎麼 如何 谢谢 謝謝 感谢 你好
    继续 繼續 可以 可能 能否 应该 应当 需要 必须 不要 不能 不是 不错 没有 好的 明白 知道 这个 這個
    那个 这里 這裡 那里 这样 一下 一个 一次 一些 我们 现在 刚才 之前 之后 然后 已经 还是 但是 因为
    所以 如果 或者 所有 函数 函數 文件 檔案 代码 程式碼 解释 解釋 意思 问题 問題 修改 更改 改动 添加
    使用 用来 检查 看看 试试 重新 撤销 开始 完成 下一步 上一 最后 帮我 幫我 告诉 工作 运行 时候
    觉得 覺得 认为 这种 這種 方法 办法 总结 總結 简单 簡單 比较 内容 今天 明天 理解 不对 等等 一点
    的 了 吗 嗎 呢 吧 啊 是 我 你 您 它 这 這 那 很 也 都 就 把 再 做 在 和 请(?!求) 請(?!求)
    関数 説明 変更 修正 追加 確認 続行 了解 大丈夫 必要 場合 最後 最初 一度 今日 本当 意味 理由 作業
    内容 簡単 要約 方法 理解 明日 先程 以上 全部 実行 お願 ファイル コード オーケー
    ขอบคุณ ครับ ค่ะ กรุณา ช่วย ทําต่อ ต่อไป ทําไม อะไร อย่างไร ฟังก์ชัน ไฟล์ โค้ด อธิบาย ที่นี่ สําหรับ ต้อง
    ใช่ ไม่ ได้ นี้ ที่ และ เลย หน่อย
"""

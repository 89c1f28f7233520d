struct step {
    int times, plus;
};
